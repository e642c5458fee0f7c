"""What `translate` says at its end: how much deserves a look, and where that is."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from textwrap import shorten

from adv_mask_mt.translate.documents.document import Entry

MOST_LINES, MOST_PASSAGES = 40, 20  # that are named


@dataclass
class LineSummary:
    lines: int = 0
    doubtful: int = 0
    from_memory: int = 0
    ranges: list[range] = field(default_factory=list)  # of the first doubtful lines

    def add(self, number: int, entry: Entry) -> None:
        self.lines = number
        self.from_memory += entry.from_memory
        if entry.deserves_a_look:
            self.doubtful += 1
            if self.ranges and self.ranges[-1].stop == number:
                self.ranges[-1] = range(self.ranges[-1].start, number + 1)
            elif len(self.ranges) < MOST_LINES:
                self.ranges.append(range(number, number + 1))

    def __str__(self) -> str:
        named = ", ".join(f"{each[0]}-{each[-1]}" if len(each) > 1 else str(each[0]) for each in self.ranges)
        if more := self.doubtful - sum(map(len, self.ranges)):
            named += f" and {more:,} more. --json or --output review.xlsx marks them all"
        return _counts(self.doubtful, self.lines, self.from_memory, "line") + (f": {named}." if named else ".")


def document_summary(entries: Sequence[Entry]) -> str:
    """Each passage comes with its first words, which a search finds where the document shows no numbers."""
    doubtful = [entry for entry in entries if entry.deserves_a_look]
    least_sure = sorted(range(len(doubtful)), key=lambda index: doubtful[index].confidence)[:MOST_PASSAGES]
    lines = [_counts(len(doubtful), len(entries), sum(entry.from_memory for entry in entries), "passage")]
    lines[0] += ":" if doubtful else "."
    for entry in (doubtful[index] for index in sorted(least_sure)):
        opening = shorten(entry.translation, 50, placeholder="") or entry.translation[:50]
        lines.append(f"  {entry.place}: {opening!r} ({', '.join(entry.doubts) or 'unsure'})")
    if more := len(doubtful) - len(least_sure):
        lines.append(f"  and {more:,} more with a higher confidence. --json lists them all.")
    return "\n".join(lines)


def _counts(doubtful: int, total: int, from_memory: int, noun: str) -> str:
    remembered = f"{from_memory:,} came from the memory. " if from_memory else ""
    verb = "deserves" if 1 in (doubtful, total) else "deserve"
    return f"{remembered}{doubtful:,} of {total:,} {noun}{'s' * (total != 1)} {verb} a look"
