"""A forked command must do what a fresh one does, or most system tests would prove nothing."""

import signal

import pytest

from tests.support.commands import PLUGIN, forked, run

pytestmark = pytest.mark.system

SETTINGS = """
import sys
from fairseq import options, tasks
from fairseq.dataclass.utils import convert_namespace_to_omegaconf
print("adversarial_mask_translation" in tasks.TASK_REGISTRY, repr(input()))
for flags in sys.argv[1:]:
    sys.argv[1:] = flags.split()
    print(convert_namespace_to_omegaconf(options.parse_args_and_arch(options.get_training_parser())))
sys.exit("the end")
"""


def test_a_fork_is_stock_fairseq_and_reads_flags_as_a_fresh_process_does(tmp_path):
    (tmp_path / "settings.py").write_text(SETTINGS)
    ours = f"data {PLUGIN} --arch transformer --optimizer muon"  # the second time, its defaults come from a file
    flags = "'data --arch transformer --optimizer adam --lr 0.1,0.2 --fp16 --max-tokens 9' 'data --arch fconv'"
    flags += f" '{ours} --mask-strategy word --seed 4' '{ours} --ddp-backend legacy_ddp'"
    fresh, fork = (start("python", "settings.py", flags, stdin="a line\n", cwd=tmp_path) for start in (run, forked))
    assert (fresh.status, fresh.output.splitlines()[-1]) == (1, "the end") and "False 'a line'" in fresh.output
    assert (fork.status, sorted(fork.output.splitlines())) == (1, sorted(fresh.output.splitlines()))


@pytest.mark.parametrize(
    ("code", "status"),
    [("1 / 0", 1), ("raise SystemExit(7)", 7), ("import os; os.kill(os.getpid(), 9)", -signal.SIGKILL)],
)
def test_a_fork_reports_how_it_ended(tmp_path, code, status):
    (tmp_path / "end.py").write_text(code)
    assert forked("python", tmp_path / "end.py").status == status
