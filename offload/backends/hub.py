"""Any model of the hub or of a local folder, through transformers, on a GPU where there is one."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import torch
from tokenizers import Tokenizer

from clair.embedding.classifier import Output, length_batches
from clair.embedding.embedder import Vectors
from clair.embedding.hub import ENTAILMENT, MINILM, MULTILINGUAL, REVISIONS
from clair.errors import ModelError, first_line
from clair.offload.backends.base import Backend, Item, Options, Result, joined, labelled
from clair.offload.backends.entities import Entities
from clair.offload.backends.sentiment import Sentiment
from clair.offload.backends.similarity import Similarity
from clair.offload.backends.text_classes import TextClasses
from clair.offload.backends.vectors import TextVectors
from clair.offload.backends.windows import even_windows, read_in_windows, softmax, windows_fact
from clair.tokens import well_formed

_GPU_BATCH_TOKENS = 16_384


def device() -> str:
    if torch.cuda.is_available():
        return "cuda"
    if torch.backends.mps.is_available():
        return "mps"
    torch.set_num_threads(1)  # Each actor has one core.
    return "cpu"


class TorchEncoder:
    """Like a transformers pipeline, it runs one text at a time on a CPU. On a GPU it batches them.

    A `bare` model has no head, and gives the mean of its last states.
    """

    def __init__(self, name: str, *, per_token: bool | None, bare: bool = False) -> None:
        import transformers

        config = _cached_first(transformers.AutoConfig.from_pretrained, name)
        heads = " ".join(config.architectures or ())
        self.per_token = "ForTokenClassification" in heads
        self._bare = bare
        if not bare and ("Classification" not in heads or per_token not in (None, self.per_token)):
            wanted = "tokens" if per_token else "texts"
            raise ModelError(f"{name} does not classify {wanted}. Name a model that was fine-tuned for that.")
        kind = getattr(transformers, f"AutoModelFor{'Token' if self.per_token else 'Sequence'}Classification")
        transformers.logging.disable_progress_bar()
        load = (transformers.AutoModel if bare else kind).from_pretrained
        self._model = _cached_first(load, name, dtype=torch.float32).to(device()).eval()
        # The default backends cache a model without this file, and transformers would then guess the
        # tokenizer's kind. Not every model has one.
        with suppress(OSError):
            _cached_first(transformers.utils.cached_file, name, filename="tokenizer_config.json")
        tokenizer = _cached_first(transformers.AutoTokenizer.from_pretrained, name)
        self._tokenizer = _whole(tokenizer)
        sample = self._tokenizer.encode("a")
        real = [place for place, special in enumerate(sample.special_tokens_mask) if not special]
        self._start, self._end = sample.ids[: real[0]], sample.ids[real[-1] + 1 :]
        self.separator: int = tokenizer.sep_token_id
        self._pad = tokenizer.pad_token_id
        self.batch_tokens = 0 if device() == "cpu" or self._pad is None else _GPU_BATCH_TOKENS
        self.labels = [config.id2label[index] for index in range(config.num_labels)]
        self.window: int = min(
            512, tokenizer.model_max_length, getattr(config, "max_position_embeddings", 512)
        )

    def encode(self, text: str) -> Any:
        return self._tokenizer.encode(well_formed(text), add_special_tokens=False)

    def read(self, sequences: Sequence[Sequence[int]]) -> list[Output]:
        whole = [[*self._start, *ids, *self._end] for ids in sequences]
        found = {}
        for batch in length_batches(list(map(len, whole)), self.batch_tokens):
            gaps = [(whole[index], len(whole[batch[-1]]) - len(whole[index])) for index in batch]
            feed = {
                "input_ids": [ids + [self._pad] * gap for ids, gap in gaps],
                "attention_mask": [[1] * len(ids) + [0] * gap for ids, gap in gaps],
            }
            with torch.inference_mode():
                tensors = {name: torch.tensor(rows, device=self._model.device) for name, rows in feed.items()}
                output = self._model(**tensors, output_hidden_states=True)
            if self._bare:
                for index, last in zip(batch, output.last_hidden_state.cpu().numpy(), strict=True):
                    found[index] = Output(last[0, :0], last[: len(whole[index])].mean(axis=0))
                continue
            logits = output.logits.float().cpu().numpy()
            states = getattr(output, "hidden_states", None)
            firsts = states[-1][:, 0].float().cpu().numpy() if states else [None] * len(batch)
            for index, scores, state in zip(batch, logits, firsts, strict=True):
                tokens = slice(len(self._start), len(whole[index]) - len(self._end))
                found[index] = Output(scores[tokens]) if self.per_token else Output(scores, state)
        return [found[index] for index in range(len(whole))]


class HubLabels(Backend):
    """Labels each text with the model's own classes, and its own confidence."""

    def __init__(self, encoder: TorchEncoder) -> None:
        self._encoder = encoder

    def run(self, items: Sequence[Item], options: Options) -> Result:
        outputs, facts = read_in_windows(self._encoder, [joined(item) for item in items])
        answers = []
        for windows in outputs:
            logits = np.mean([window.logits for window in windows], axis=0)
            # A model with one output scores its only class against the rest.
            chances = softmax(logits if len(logits) > 1 else np.append(logits, 0))[: len(logits)]
            label = self._encoder.labels[chances.argmax()]
            answers.append(labelled(label, chances.max()))
        return Result(answers, {"calibrated": False, **facts})


class HubVectors(TextVectors):
    def __init__(self, name: str) -> None:
        import transformers
        from sentence_transformers import SentenceTransformer

        transformers.logging.disable_progress_bar()
        self._model = _cached_first(SentenceTransformer, name, device=device())
        # A window that starts inside a word is tokenized a little differently, so leave it some room.
        self._size = min(self._model.max_seq_length or 512, 512) - 8
        self._tokenizer = _whole(self._model.tokenizer)

    def windows(self, texts: Sequence[str]) -> tuple[list[Vectors], dict[str, Any]]:
        parts = [self._cut(well_formed(text)) for text in texts]
        vectors = self._model.encode([part for windows in parts for part in windows], show_progress_bar=False)
        ends = np.cumsum(list(map(len, parts)))
        return np.split(vectors, ends[:-1]), windows_fact(self._size, len(vectors) > len(texts))

    def _cut(self, text: str) -> list[str]:
        offsets = self._tokenizer.encode(text, add_special_tokens=False).offsets
        if len(offsets) <= self._size:
            return [text]
        plan = even_windows(len(offsets), self._size)
        return [text[offsets[start][0] : offsets[end - 1][1]] for start, end in plan]


def labels(model: str) -> Backend:
    return HubLabels(TorchEncoder(model, per_token=False))


def sentiment(model: str) -> Backend:
    if model == ENTAILMENT:
        return Sentiment(load=_sentiment_encoder)
    encoder = TorchEncoder(model, per_token=False)
    names = [name.lower() for name in encoder.labels]
    if names[0] == "label_0":
        names = {2: ["neg", "pos"], 3: ["neg", "neu", "pos"]}.get(len(names), names)
    encoder.labels = [{"neg": "negative", "neu": "neutral", "pos": "positive"}.get(n, n) for n in names]
    return HubLabels(encoder)


def _sentiment_encoder(name: str) -> TorchEncoder:
    try:
        return TorchEncoder(name, per_token=False, bare=name in (MINILM, MULTILINGUAL))
    except OSError as error:
        raise ModelError(f"cannot load the model {name}: {first_line(error)}") from error


def entities(model: str) -> Backend:
    return Entities(model, TorchEncoder(model, per_token=True))


def similarity(model: str) -> Backend:
    return Similarity(vectors=HubVectors(model))


def text_classes(model: str) -> Backend:
    return TextClasses(vectors=HubVectors(model))


def own_subtask(model: str) -> Backend:
    encoder = TorchEncoder(model, per_token=None)
    return Entities(encoder=encoder) if encoder.per_token else HubLabels(encoder)


def _cached_first(load: Any, name: str, **settings: Any) -> Any:
    """The libraries ask the hub for updates on every load, unless they are held to the cache."""
    settings["revision"] = REVISIONS.get(name)
    try:
        return load(name, local_files_only=True, **settings)
    except (OSError, ValueError):
        return load(name, **settings)


def _whole(tokenizer: Any) -> Any:
    """Return a copy of a transformers tokenizer that neither cuts nor pads."""
    copy = Tokenizer.from_str(tokenizer.backend_tokenizer.to_str())
    copy.no_truncation()
    copy.no_padding()
    return copy
