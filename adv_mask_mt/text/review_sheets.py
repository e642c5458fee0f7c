"""Reading back a sheet that `translate` wrote for review. A doubtful translation counts once someone has seen to it."""

from collections import Counter
from collections.abc import Iterator

from adv_mask_mt.text.tables import Table, TableRow

TRANSLATION, STATUS, DRAFT = "translation", "status", "uncorrected"  # headings; the last repeats a doubtful row's text
TO_CHECK = "check"


def without_unreviewed(table: Table, skipped: Counter[str]) -> Table:
    """Leave out each row that is still marked and whose translation has not changed. Other tables stay whole."""
    names = next((row.cells for row in table.head if STATUS in row.cells and DRAFT in row.cells), None)
    if names is None:
        return table
    status, draft = names.index(STATUS), names.index(DRAFT)
    translation = next((index for index, name in enumerate(names) if name.startswith(TRANSLATION)), 1)

    def rows() -> Iterator[TableRow]:
        for row in table.rows:
            cells = dict(enumerate(map(str.strip, row.cells)))
            if cells.get(status) == TO_CHECK and cells.get(translation) == cells.get(draft):
                skipped["unreviewed"] += 1
            else:
                yield row

    return Table(table.name, rows(), table.separator)
