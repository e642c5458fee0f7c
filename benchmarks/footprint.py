"""The time and the memory of a whole command. It needs Linux, and psutil, which accelerate brings.

The memory is the peak of all the command's processes together. A page that they share counts once, and the pages of
files, which the system can drop, do not count.
"""

import re
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import NamedTuple

import psutil

LOOK_SECONDS = 0.1


class Footprint(NamedTuple):
    seconds: float
    memory: int  # bytes


def held(process: psutil.Process) -> int:
    with suppress(psutil.Error, OSError):  # one has just ended
        family = (process, *process.children(recursive=True))
        text = "".join(Path(f"/proc/{each.pid}/smaps_rollup").read_text() for each in family)
        return 1024 * sum(map(int, re.findall(r"Pss_(?:Anon|Shmem): +(\d+)", text)))
    return 0


def footprint(*arguments: object) -> Footprint:
    """Run Python with these arguments. Its output is shown only if it fails."""
    began, peak = time.perf_counter(), 0
    with TemporaryFile() as output:
        process = psutil.Popen([sys.executable, *map(str, arguments)], stdout=output, stderr=subprocess.STDOUT)
        while process.poll() is None:
            peak = max(peak, held(process))
            with suppress(psutil.TimeoutExpired):
                process.wait(LOOK_SECONDS)
        if process.returncode:
            output.seek(0)
            sys.exit(output.read().decode(errors="replace")[-4000:])
    return Footprint(time.perf_counter() - began, peak)
