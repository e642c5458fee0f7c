"""How far to trust a translation: its confidence, the reasons to doubt it, and when it deserves a look."""

import math
from collections.abc import Sequence
from typing import NamedTuple

LOW_CONFIDENCE = 0.3
MOST_UNSEEN = 0.5  # of a sentence's words
ODD_LENGTH = math.log(2)

EXPLANATIONS = {
    "number": "The model lost, changed, added or rescaled a number. One that it lost was put in afterwards.",
    "name": "The model lost or changed a name, so it was put in afterwards.",
    "term": "A term of the glossary had to be put in afterwards, or a longer word stands in its place.",
    "placed": "The model lost a code, an address or a placeholder, so it was put in afterwards.",
    "markup": "Formatting, a link or a bracket may be on the wrong words.",
    "loop": "The model repeated itself, and the repetition was removed.",
    "length": "The translation is much shorter or longer than expected.",
    "unseen": "Most of the words are new to the model.",
    "kept": "It was left untranslated, because a formula or a table depends on its wording.",
}


class Evidence(NamedTuple):
    """What is known of a sentence's translation with no further pass through the model."""

    score: float  # the mean log-probability of a token
    unseen: float  # the share of the source's words that the model never learnt
    stretch: float  # how far the length is from the expected one, as the size of a log-ratio
    mended: float  # 1 if something had to be put in or taken out, and otherwise 0

    def doubts(self) -> list[str]:
        return ["length"] * (self.stretch > ODD_LENGTH) + ["unseen"] * (self.unseen > MOST_UNSEEN)


# For a model that was not calibrated: a constant, and then the weight of each field of `Evidence`.
USUAL_CALIBRATION = (1.2, 1.5, -0.7, -0.5, -0.1)


def confidence(evidence: Evidence, calibration: Sequence[float] | None) -> float:
    """The chrF that such a translation can expect against a human's, from 0 to 1, by logistic regression."""
    terms = zip((1, *evidence), calibration or USUAL_CALIBRATION, strict=True)
    return (1 + math.tanh(sum(value * weight for value, weight in terms) / 2)) / 2


def deserves_a_look(confidence: float, doubts: Sequence[str]) -> bool:
    return confidence < LOW_CONFIDENCE or bool(doubts)
