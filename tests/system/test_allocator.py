import os
import platform
import subprocess
import sys

import pytest

from adv_mask_mt.system import hardware

COUNT_FAULTS = """
import resource, runpy, sys
runpy.run_path(sys.argv[1])["keep_freed_memory"]()
bytearray(2**26)
before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
for _ in range(5):
    bytearray(2**26)
print(resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before)
"""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="tunes glibc")
@pytest.mark.system
def test_freed_memory_is_reused_unless_the_user_has_tuned_glibc():
    def faults(**environment):
        command = [sys.executable, "-c", COUNT_FAULTS, hardware.__file__]
        return int(subprocess.check_output(command, env={**os.environ, **environment}))

    assert faults() < 20
    assert faults(MALLOC_MMAP_THRESHOLD_="131072") > 100
    assert faults(GLIBC_TUNABLES="glibc.malloc.mmap_threshold=131072") > 100
