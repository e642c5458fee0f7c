"""`adv-mask-mt`, with less time spent on timing a plan's updates. A much shorter time could end before any update."""

import sys

from adv_mask_mt.cli.main import main
from adv_mask_mt.runs.planning import timed

timed.LEAST_TIMING = 0.3
sys.exit(main())
