"""`python -m adv_mask_mt` is `adv-mask-mt`."""

import sys

from adv_mask_mt.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
