"""The example of docs/method.md, as a reader would paste it."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

PAGE = Path(__file__).parents[2] / "docs" / "method.md"


@pytest.mark.system
def test_the_example_learns_to_mask_the_noise_and_imports_no_fairseq():
    code = re.search(r"```python\n(.*?)```", PAGE.read_text(), re.DOTALL)[1]
    printed = subprocess.check_output(
        [sys.executable, "-c", f"{code}import sys; print('fairseq' in sys.modules)"], text=True
    )
    *others, noise = map(float, re.findall(r"\d\.\d+", printed))
    assert len(others) == 7 and noise > max(0.5, *others)
    assert printed.endswith("False\n")
