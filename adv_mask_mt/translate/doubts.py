"""The reasons to doubt a translation, and when it deserves a look."""

from collections.abc import Sequence

LOW_CONFIDENCE = 0.3

EXPLANATIONS = {
    "number": "The model lost or changed a number, so it was put in by its position.",
    "name": "The model lost a name, so it was put in by its position.",
    "term": "The model left no place for a term of the glossary, so it was put in by its position.",
    "placed": "The model lost a code, an address, a symbol or markup, so it was put in by its position.",
    "loop": "The model repeated itself.",
    "length": "The translation is much shorter or longer than expected.",
    "unseen": "Much of the text is unlike any that the model learnt from.",
}


def deserves_a_look(confidence: float, doubts: Sequence[str]) -> bool:
    return confidence < LOW_CONFIDENCE or bool(doubts)
