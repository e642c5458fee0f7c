"""Compare a trained policy's masks with random ones on the validation set.

Usage: python probe_policy.py CHECKPOINT DATA
"""

import sys
from pathlib import Path

from adv_mask_mt.translation.probe import probe

if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    result = probe(Path(sys.argv[1]), Path(sys.argv[2]))
    print(
        f"MLM loss over {result.masks} masks: policy {result.policy_loss:.2f} bits, random {result.random_loss:.2f}; "
        f"normalised entropy {result.entropy:.2f}"
    )
