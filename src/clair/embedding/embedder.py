"""Sentence vectors from all-MiniLM-L6-v2 in int8."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from clair.embedding.hub import MINILM_ONNX, model_file
from clair.errors import ModelError, first_line
from clair.tokens import well_formed

MODEL = MINILM_ONNX
DIMENSIONS = 384
WINDOW = 256
Vectors = NDArray[np.float32]


def model_files(*, download: bool) -> tuple[Path, Path]:
    """Return the graph and the vocabulary. Raises ModelError."""
    graph = model_file(MODEL, "onnx/model_quantized.onnx", download=download)
    return graph, model_file(MODEL, "tokenizer.json", download=download)


class Embedder:
    def __init__(self, *, download: bool = True) -> None:
        graph, vocabulary = model_files(download=download)

        import onnxruntime
        from tokenizers import Tokenizer

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        try:
            self._tokenizer = Tokenizer.from_file(str(vocabulary))
            self._session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
        except Exception as error:  # Neither library has a class for its errors.
            cause = first_line(error)[:200]
            raise ModelError(
                f"cannot load the model {MODEL} ({cause}). "
                f"If its files are damaged, delete {vocabulary.parents[2]} and run `clair warm`."
            ) from error
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(WINDOW)

    def embed(self, texts: Sequence[str]) -> Vectors:
        """Return a unit vector for each text, from its first WINDOW tokens.

        Texts run one at a time: int8 scales are chosen per run, so a batch would change each text's vector.
        """
        vectors = np.empty((len(texts), DIMENSIONS), np.float32)
        for row, text in enumerate(texts):
            ids = np.array([self._tokenizer.encode(well_formed(text[: WINDOW * 16])).ids], np.int64)
            feed = {
                "input_ids": ids,
                "attention_mask": np.ones_like(ids),
                "token_type_ids": np.zeros_like(ids),
            }
            mean = self._session.run(None, feed)[0][0].mean(axis=0)
            vectors[row] = mean / np.linalg.norm(mean)
        return vectors
