"""What goes into a translator, and what comes out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple


@dataclass(frozen=True)
class Segment:
    """Text to translate, with the layout around it. Neither that nor a protected span reaches the model."""

    text: str
    protected: tuple[tuple[int, int], ...] = ()  # the start and end of each span that stays as it is, in order
    before: str = ""
    after: str = ""

    def stretches(self) -> list[str]:
        """The text before each protected span, and after the last."""
        edges = [0, *(edge for span in self.protected for edge in span), len(self.text)]
        return [self.text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]

    def filled(self, translations: Sequence[str]) -> str:
        """Put the protected spans between the translations of the stretches, each with the spaces that it had."""
        stretches, text = self.stretches(), translations[0]
        for place, (start, end) in enumerate(self.protected):
            left, right = stretches[place], stretches[place + 1]
            text += left[len(left.rstrip()) :] + self.text[start:end]
            text += right[: right.find(right.lstrip()[:1])] + translations[place + 1]
        return text

    def laid_out(self, translation: str) -> str:
        return self.before + translation + self.after


class Token(NamedTuple):
    piece: str
    score: float  # its log-probability (base e)


@dataclass(frozen=True)
class Result:
    """One translation of a segment, without its layout. `score` is as for `Hypothesis`."""

    text: str
    score: float
    tokens: tuple[Token, ...] = ()  # those that the model wrote, if they were asked for


class Hypothesis(NamedTuple):
    """One translation of a line. `score` is the mean log-probability (base e) of a token, with no length penalty."""

    text: str
    score: float
