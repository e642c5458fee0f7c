"""All that `--user-dir adv_mask_mt` adds to fairseq."""

from adv_mask_mt.compat import stack  # noqa: F401  (importing it applies it)
from adv_mask_mt.translation import criterion, task  # noqa: F401  (importing them registers them)
from adv_mask_mt.translation.models import architectures, bert_fused, evolved, weighted  # noqa: F401
from adv_mask_mt.translation.optim import half_precision, muon  # noqa: F401
from adv_mask_mt.translation.safeguards import checkpoints, exits, languages, literals, loop


def install() -> None:
    """Apply the patches. It is safe to call again, and must be once fairseq's training loop has been imported."""
    for patches in (literals, languages, checkpoints, half_precision, loop, exits):
        patches.install()
