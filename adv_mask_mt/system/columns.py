"""Tables for the terminal."""

from collections.abc import Sequence


def aligned(rows: Sequence[Sequence[str]]) -> str:
    """The first column is set to the left, and the others to the right."""
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    lines = (label.ljust(first) + "".join(map(str.rjust, cells, (w + 3 for w in widths))) for label, *cells in rows)
    return "\n".join(lines)
