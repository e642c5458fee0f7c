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
from adv_mask_mt.text.writing import delimited
from adv_mask_mt.translate.memory import Pair
from adv_mask_mt.translate.team import as_cells, one_line, read_pairs

SEPARATORS = {".csv": ",", ".tsv": "\t"}
LOCK_SECONDS = 30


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
        self._written = b""
        self._heading, self._columns = list(languages), [0, 1]
        with self._lock:
            content = self._rewritten()
            if not self._on_disk():
                self._write(content)
        self.pairs = list(read_pairs(path, languages))  # those that it held at the start

    def save(self, pairs: Sequence[Pair]) -> None:
        """Return once the pairs are on disk."""
        with self._lock:
            content = self._written if self._written and self._on_disk() == self._written else self._rewritten()
            cells = (dict(zip(self._columns, pair, strict=True)) for pair in as_cells(pairs, self._heading))
            rows = [[row.get(column, "") for column in range(len(self._heading))] for row in cells]
            self._write(content + delimited(rows, self._separator))

    def _on_disk(self) -> bytes:
        return self._path.read_bytes() if self._path.exists() else b""

    def _rewritten(self) -> bytes:
        """The file's rows with our separator and quoting, which a spreadsheet may have changed. Notes its columns."""
        wanted, lines = Wanted(self._languages), read_lines(self._path) if self._path.exists() else iter(())
        table = read_delimited(str(self._path), lines, wanted)
        rows = [row.cells for row in table.rows] or [list(self._languages)]
        if not (heading := next((row for row in rows[: len(table.head) or 1] if wanted.is_heading(row)), None)):
            raise InputError(f"{self._path}: a table of corrections needs a heading that names {wanted}")
        self._heading, self._columns, self._written = heading, wanted.require(heading, str(self._path)), b""
        return codecs.BOM_UTF8 + delimited(rows, self._separator)

    def _write(self, content: bytes) -> None:
        with atomic_file(self._path) as file:
            file.write(content)
        sync(self._path.parent)  # or a power cut could undo the renaming
        self._written = content
