"""The table in which the server keeps corrected translations."""

import codecs
import re
from collections.abc import Sequence
from pathlib import Path

from filelock import FileLock

from adv_mask_mt.errors import InputError
from adv_mask_mt.system.storage import atomic_file, followed, require_writable, sync
from adv_mask_mt.text.delimited import read_delimited
from adv_mask_mt.text.headings import Wanted
from adv_mask_mt.text.reader import read_lines
from adv_mask_mt.text.tables import HEAD_ROWS
from adv_mask_mt.text.writing import delimited
from adv_mask_mt.translate.memory import Memory, Pair
from adv_mask_mt.translate.team import as_cells, one_line, read_pairs

SEPARATORS = {".csv": ",", ".tsv": "\t"}
LOCK_SECONDS = 30
WITHDRAWN = "withdrawn"  # the heading of a column


def corrected_pairs(source: str, translation: str) -> list[Pair]:
    """A pair for each line and each cell between tabs, since those are translated, and so looked up, one by one."""
    sources, targets = (list(filter(None, map(one_line, re.split("[\t\r\n]", text)))) for text in (source, translation))
    if not (sources and targets):
        raise InputError("a correction needs a text in both `q` and `s`")
    if len(sources) == 1:
        return [(sources[0], " ".join(targets))]
    if len(sources) != len(targets):
        raise InputError(f"`q` has {len(sources)} lines or cells and `s` has {len(targets)}. Give one for each.")
    return list(zip(sources, targets, strict=True))


class Corrections:
    """Each save replaces the whole file at once and under a lock, so a crash leaves no half of a row.

    Other servers may share the file, and people may edit it in a spreadsheet: a save keeps what it finds there.
    """

    def __init__(self, path: Path, languages: tuple[str, str]) -> None:
        """The file is made now if it is new, so that a fault shows before anybody's work depends on it."""
        if path.suffix.lower() not in SEPARATORS:
            raise InputError(f"--corrections {path}: the name must end in {' or '.join(SEPARATORS)}")
        self._path, self._languages, self._separator = followed(path), languages, SEPARATORS[path.suffix.lower()]
        if not self._path.parent.is_dir():
            raise InputError(f"--corrections {path}: there is no folder {self._path.parent}")
        require_writable(self._path)
        self._lock = FileLock(self._path.with_name(f".{self._path.name}.lock"), timeout=LOCK_SECONDS)
        self.pairs: list[Pair] = []
        with self._lock:
            self._read()
            if not (self._path.exists() and self._path.stat().st_size):
                self._write([list(languages)])

    def save(self, pairs: Sequence[Pair]) -> None:
        """Return once the pairs are on disk.

        An earlier translation of the same source moves to the column WITHDRAWN: it is kept, but trains no model.
        """
        with self._lock:
            rows, top = self._read()
            heading, corrected = rows[top], Memory(pairs)
            source, target = Wanted(self._languages).require(heading, str(self._path))
            for row in rows[top + 1 :]:
                if row[target].strip() and corrected.lookup(row[source]):
                    _withdraw(row, target, heading)
            for cells in as_cells(corrected, heading):
                rows.append([""] * len(heading))
                rows[-1][source], rows[-1][target] = cells
            self._write(rows)

    def _read(self) -> tuple[list[list[str]], int]:
        """The file's rows, however a spreadsheet has separated and quoted them, and which of them is the heading.

        It is first read as a memory, into `pairs`. That refuses a row with shifted cells, which saving would hide.
        """
        wanted, rows = Wanted(self._languages), []
        if self._path.exists():
            self.pairs = list(read_pairs(self._path, self._languages))
            rows = [row.cells for row in read_delimited(str(self._path), read_lines(self._path), wanted).rows]
        rows = _padded(rows or [list(self._languages)])
        for top, row in enumerate(rows[:HEAD_ROWS]):
            if wanted.is_heading(row):
                return rows, top
        raise InputError(f"{self._path}: a table of corrections needs a heading that names {wanted}")

    def _write(self, rows: list[list[str]]) -> None:
        with atomic_file(self._path) as file:
            file.write(codecs.BOM_UTF8 + delimited(_padded(rows), self._separator))
        sync(self._path.parent)  # or a power cut could undo the renaming


def _withdraw(row: list[str], target: int, heading: list[str]) -> None:
    if WITHDRAWN not in heading:
        heading.append(WITHDRAWN)
    row += [""] * (len(heading) - len(row))
    row[heading.index(WITHDRAWN)], row[target] = row[target], ""


def _padded(rows: list[list[str]]) -> list[list[str]]:
    width = max(map(len, rows))
    return [row + [""] * (width - len(row)) for row in rows]
