"""Adding a hint to a message, printing one, and holding back the log."""

import difflib
import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress


def suggestion(wrong: str, valid: Iterable[str]) -> str:
    """A sentence, with a space before it, that names the nearest valid name. It is empty if none is near."""
    return "".join(f" Did you mean {name}?" for name in difflib.get_close_matches(wrong.lower(), list(valid), n=1))


def announce(text: str) -> None:
    """Print in the middle of work that must go on, even if the terminal or the pipe has gone."""
    with suppress(OSError):
        print(text, flush=True)


@contextmanager
def quietly() -> Iterator[None]:
    """Drop every library's notices and warnings, and ours, for work that the user did not ask to hear about."""
    before = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        yield
    finally:
        logging.disable(before)
