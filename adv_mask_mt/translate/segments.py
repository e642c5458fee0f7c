"""What goes into a translator, and what comes out."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Protocol

from adv_mask_mt.translate.doubts import Evidence, deserves_a_look

WINDOW = 1024  # lines that are read, sorted by length and translated together

Kind = Literal["word", "open", "close", "mark"]


class Span(NamedTuple):
    """A stretch of text that the model must not translate. It comes out exactly once: as it is, or as `text`.

    A `word` has its place in the sentence, as a name or a term does. The other kinds are markup: an `open` and its
    `close`, which nest like brackets and end up around the matching words, and a lone `mark`, such as a footnote's.
    """

    start: int
    end: int
    text: str | None = None
    kind: Kind = "word"


class Memory(Protocol):
    def lookup(self, text: str) -> str | None:
        """The approved translation of a segment or of one sentence, if there is one."""


class Glossary(Protocol):
    def find(self, sentence: str) -> Sequence[Span]:
        """The terms in a sentence, in order and not overlapping, each with its translation as `text`."""


@dataclass(frozen=True)
class Segment:
    """Text to translate, with the layout around it. Neither that nor a protected span reaches the model."""

    text: str
    protected: tuple[Span, ...] = ()  # in order, and not overlapping
    before: str = ""
    after: str = ""

    def laid_out(self, translation: str) -> str:
        return self.before + translation + self.after


@dataclass(frozen=True)
class Sentence:
    """One sentence of a result. `translation` stands in the result's text from `start` on."""

    source: str
    translation: str
    start: int = 0
    confidence: float = 1.0
    doubts: tuple[str, ...] = ()
    from_memory: bool = False
    evidence: Evidence | None = field(default=None, repr=False)  # from which the confidence comes

    @property
    def deserves_a_look(self) -> bool:
        return deserves_a_look(self.confidence, self.doubts)


@dataclass(frozen=True)
class Result:
    """One translation of a segment, without its layout. `score` is as for `Hypothesis`."""

    text: str
    score: float
    sentences: tuple[Sentence, ...] = ()  # none if there was nothing to translate
    placed: tuple[tuple[int, int], ...] = ()  # where each protected span starts and ends in `text`, in the spans' order

    @property
    def confidence(self) -> float:
        """That of its weakest sentence."""
        return min((each.confidence for each in self.sentences), default=1.0)

    @property
    def doubts(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(doubt for each in self.sentences for doubt in each.doubts))

    @property
    def from_memory(self) -> bool:
        return bool(self.sentences) and all(each.from_memory for each in self.sentences)

    @property
    def deserves_a_look(self) -> bool:
        return deserves_a_look(self.confidence, self.doubts)


class _Scored(NamedTuple):
    text: str
    score: float


class Hypothesis(_Scored):
    """One translation of a line, which unpacks as `(text, score)`.

    `score` is the mean log-probability (base e) of a token, with no length penalty. `confidence` is from 0 to 1, and
    `doubts` holds keys of `doubts.EXPLANATIONS`.
    """

    confidence: float = 1.0
    doubts: tuple[str, ...] = ()
    from_memory: bool = False

    @classmethod
    def of(cls, result: Result) -> "Hypothesis":
        self = cls(result.text, result.score)
        self.confidence, self.doubts, self.from_memory = result.confidence, result.doubts, result.from_memory
        return self

    @property
    def deserves_a_look(self) -> bool:
        return deserves_a_look(self.confidence, self.doubts)
