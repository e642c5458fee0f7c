"""The readers' errors, for where there is no --columns or --encoding to pass: a team's tables, and the server."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from adv_mask_mt.errors import InputError

_PASS_A_FLAG = re.compile(r"Pass [\w' ]*--(columns|encoding)\b.*")  # a reader's message ends with this


@contextmanager
def without_flags(languages: Sequence[str]) -> Iterator[None]:
    """Advise to change the file, where a reader advises a flag."""
    advice = {
        "columns": f"Give the table a heading that names each of {' and '.join(languages)} once.",
        "encoding": "Save the file as UTF-8.",
    }
    try:
        yield
    except InputError as error:
        error.args = (_PASS_A_FLAG.sub(lambda found: advice[found[1]], str(error)),)
        raise
