"""The language of a text."""

import math
from collections.abc import Sequence

import regex
from py3langid.langid import MODEL_FILE, RAW_FLOOR, LanguageIdentifier

from clair.offload.backends.base import Answer, Backend, Item, Options, Result, joined, labelled
from clair.offload.backends.calibration import fitted

# These are langdetect's languages. The others are close to one of them, or rare, and would otherwise win
# many short texts, so they start with a handicap that only clear evidence makes up.
_COMMON_CODES = """
af ar bg bn ca cs cy da de el en es et fa fi fr gu he hi hr hu id it ja kn ko lt lv mk ml mr ne nl no pa pl pt
ro ru sk sl so sq sv sw ta te th tl tr uk ur vi zh
"""
_COMMON = frozenset(_COMMON_CODES.split())
_HANDICAP = 2.5
_COMMON_SCRIPTS = """
Latin Cyrillic Greek Arabic Hebrew Han Hiragana Katakana Hangul Devanagari Bengali Gurmukhi Gujarati Tamil
Telugu Kannada Malayalam Thai
"""
_MORE_SCRIPTS = "Oriya Sinhala Lao Tibetan Myanmar Khmer Armenian Georgian Ethiopic"


class Langid(Backend):
    def __init__(self, model: str | None = None) -> None:
        self._model = LanguageIdentifier.from_model_file(MODEL_FILE)
        self._model.set_languages([code for code in self._model.labels if len(code) == 2])
        # That leaves the weights stored by column, and every text reads them by row.
        self._model.nb_ptc = self._model.nb_ptc.copy(order="C")
        self._letter = _letter_of(_COMMON_SCRIPTS + _MORE_SCRIPTS)

    def run(self, items: Sequence[Item], options: Options) -> Result:
        return Result([_answer(self.chances(joined(item))) for item in items])

    def evidence(self, text: str) -> dict[str, float]:
        """Return a score for each language that is in the running, or nothing for a text without words."""
        if not self._letter.search(text):
            return {}
        ranking = self._model.rank(text)
        best = ranking[0][1]
        if best <= RAW_FLOOR:
            return {}
        # Naive Bayes counts overlapping n-grams as independent, which overstates a longer text's evidence.
        scale = math.sqrt(len(text.encode(errors="replace")))
        scores = {}
        for code, score in ranking:
            if (lead := (score - best) / scale) < -_HANDICAP - 5:
                break
            scores[code] = lead if code in _COMMON else lead - _HANDICAP
        return scores

    def chances(self, text: str) -> dict[str, float]:
        sharpness = fitted()["language_sharpness"]
        weights = {code: math.exp(sharpness * score) for code, score in self.evidence(text).items()}
        total = sum(weights.values())
        return {code: weight / total for code, weight in weights.items()}


class Langdetect(Backend):
    def __init__(self, model: str | None = None) -> None:
        from langdetect.detector_factory import PROFILES_DIRECTORY, DetectorFactory

        self._factory = DetectorFactory()
        self._factory.load_profile(PROFILES_DIRECTORY)
        self._factory.set_seed(0)  # It samples n-grams at random.
        self._letter = _letter_of(_COMMON_SCRIPTS)

    def run(self, items: Sequence[Item], options: Options) -> Result:
        return Result([self._detect(joined(item)) for item in items], {"calibrated": False})

    def _detect(self, text: str) -> Answer:
        from langdetect import LangDetectException

        if not self._letter.search(text):
            return _answer({})
        detector = self._factory.create()
        detector.set_max_text_length(len(text))
        detector.append(text)
        try:
            found = detector.get_probabilities()
        except LangDetectException:
            found = []
        # It claims certainty from a single word, so short texts are held below the bar.
        ceiling = min(1.0, 0.4 + len(text.encode(errors="replace")) / 80)
        return _answer({language.lang[:2]: min(language.prob, ceiling) for language in found[:1]})


def _letter_of(scripts: str) -> regex.Pattern[str]:
    """Both models take a script that they never saw for one that they know, so it is checked first."""
    return regex.compile("[" + "".join(rf"\p{{{script}}}" for script in scripts.split()) + "]")


def _answer(chances: dict[str, float]) -> Answer:
    if not chances:
        return labelled("und", 0)
    code = max(chances, key=chances.__getitem__)
    return labelled(code, chances[code])
