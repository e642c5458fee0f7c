"""What the light distribution, which only translates, says when it is asked for more."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from adv_mask_mt.errors import InputError

LIGHT = Path(__file__).parents[1].name == "adv_mask_mt_light"  # see light/launcher.py
NEEDS_FULL = (
    "this needs the full package, adv_mask_mt. The one installed, adv-mask-mt-light, only translates with CTranslate2 "
    "exports and scores. In a clone of adv_mask_mt, run: python scripts/install.py ."
)


@contextmanager
def naming_the_full_package() -> Iterator[None]:
    """In the light distribution, a missing module such as torch means that the work needs the full package."""
    try:
        yield
    except ModuleNotFoundError as error:
        if LIGHT:
            raise InputError(f"{error.name} is missing: {NEEDS_FULL}") from None
        raise
