"""All that `--user-dir adv_mask_mt` adds to fairseq."""

from adv_mask_mt.compat import checkpoints, exits, half_precision, literals, loop, stack  # noqa: F401  (`stack` too)
from adv_mask_mt.translation import architectures, criterion, task  # noqa: F401  (importing them registers them)


def install() -> None:
    """Apply the patches. It is safe to call again, and must be once fairseq's training loop has been imported."""
    for patches in (literals, checkpoints, half_precision, loop, exits):
        patches.install()
