"""What a model that came from transformers keeps beside its dictionaries."""

from dataclasses import dataclass

from adv_mask_mt.system.formats import Format

PRETRAINED_FORMAT = Format("pretrained", 1)
PRETRAINED_FILE = "pretrained.json"
TRANSFORMERS_FOLDER = "transformers"  # its configuration and tokeniser as transformers saves them, with no weights


@dataclass(frozen=True)
class Frame:
    """The tags or the prompt around a sentence. The model adds them itself, so data and engines' callers have none."""

    before: tuple[str, ...] = ()  # the source
    after: tuple[str, ...] = ()  # the source's end of sentence
    start: tuple[str, ...] = ()  # the decoder's first inputs


@dataclass(frozen=True)
class Pretrained:
    """The content of pretrained.json."""

    name: str  # on the hub, or of the folder
    licence: str | None
    languages: tuple[str, str]  # that `frame` is for
    frame: Frame
    reserved: dict[int, str]  # the embedding's rows that are not text. The others hold the dictionary's pieces in order
    tied: bool  # whether the output projection is the embedding
    positions: int  # of the source and of the target, less the frame

    def __post_init__(self) -> None:
        if not self.frame.start or self.positions < 2:
            raise ValueError("the decoder has no start, or the model no positions")

    def rows(self, pieces: list[str]) -> list[str]:
        """The symbol of each row of the embedding, given the dictionary's pieces."""
        rest, rows = iter(pieces), range(len(self.reserved) + len(pieces))
        return [self.reserved[row] if row in self.reserved else next(rest, "") for row in rows]
