"""Pretrained word vectors in GloVe's text format: on each line a token, and then its numbers."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain, takewhile
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from adv_mask_mt.errors import InputError
from adv_mask_mt.text.reader import format_suffix, read_lines

Vector = NDArray[np.float32]

_FORM = "Each line must hold a token and then its numbers, with spaces between and a point for decimals."


def read_vectors(
    path: Path, wanted: Callable[[str], bool], encoding: str | None = None
) -> Iterator[tuple[str, Vector]]:
    """Yield each wanted token with its vector, a line at a time. The other lines are checked only for their length.

    The width is that of the first line, or the one in word2vec's and fastText's header, `COUNT WIDTH`.
    A token may hold spaces.
    """
    if format_suffix(path) == ".bin":
        raise InputError(f"{path}: binary vectors cannot be read. Use their text form, which ends in .txt or .vec.")
    lines = tqdm(read_lines(path, encoding), path.name, unit="vector", leave=False, disable=None)
    # Bytes are split at ASCII spaces only. GloVe has tokens with other white space, such as the no-break space.
    rows = ((number, fields) for number, line in enumerate(lines, 1) if (fields := line.encode().split()))
    number, fields = first = next(rows, (1, []))
    if len(fields) == 2 and all(field.isdigit() for field in fields):
        promised, width = map(int, fields)
    else:
        promised, width = 0, len(list(takewhile(_is_number, reversed(fields[1:]))))
        rows = chain([first], rows)  # type: ignore[assignment]
    if not width:
        raise InputError(f"{path}, line {number}: holds no vector. {_FORM}")

    found, expected = 0, f"line {number} sets the width to {width}"
    for number, fields in rows:
        found += 1
        if not _has_width(fields, width):
            raise InputError(f"{path}, line {number}: has {len(fields) - 1} fields after its first, but {expected}")
        if wanted(token := b" ".join(fields[:-width]).decode()):
            yield token, _parse(fields[-width:], f"{path}, line {number}")
    if found < promised:
        raise InputError(f"{path}: its header promises {promised:,} vectors, not {found:,}. Mend or remove the header.")


def _is_number(field: bytes) -> bool:
    try:
        float(field)
    except ValueError:
        return False
    return True


def _has_width(fields: list[bytes], width: int) -> bool:
    """Spare fields belong to the token if the last is no number, or a whole one before decimals: `route 66 0.1`."""
    if len(fields) <= width + 1:
        return len(fields) == width + 1
    spare = fields[-width - 1]
    return spare.isalpha() or not _is_number(spare) or (spare.isdigit() and b"." in fields[-width])


@np.errstate(over="ignore")
def _parse(numbers: list[bytes], place: str) -> Vector:
    with suppress(ValueError):
        if np.isfinite(vector := np.array(list(map(float, numbers)), dtype=np.float32)).all():
            return vector
    raise InputError(f"{place}: holds something other than finite numbers. {_FORM}")
