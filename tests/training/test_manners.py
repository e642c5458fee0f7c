"""The plug-in in a program that uses fairseq for more than one training. scripts/fairseq_cases.py tries many more."""

import pytest
from fairseq import utils

import adv_mask_mt
from adv_mask_mt.compat import patching
from tests.support.commands import MODEL, PLUGIN, TRAINING, Training, fairseq, forked

pytestmark = pytest.mark.system

PROGRAM = """
import signal, sys
import adv_mask_mt
from adv_mask_mt.system.storage import lock_folder
from pathlib import Path

adv_mask_mt.register()  # before the training loop is imported
from fairseq import options
from fairseq_cli import generate, train, validate

def run(command, parser, flags):
    command.main(options.parse_args_and_arch(parser, f"{sys.argv[1]} --cpu {flags}".split()))

handler = signal.getsignal(signal.SIGINT)
for folder, flags in [("a", "--max-update 99 --lr 0 --stop-min-lr -1"), ("b", "--max-epoch 1"), ("b", "--max-epoch 2")]:
    flags = f"{sys.argv[2]} --optimizer muon --patience 1 --save-dir {folder}/checkpoints {flags}"
    run(train, options.get_training_parser(), flags)
    lock_folder(Path(folder, "checkpoints"))
    assert signal.getsignal(signal.SIGINT) is handler
saved = "--task translation --num-workers 0 --batch-size 8 --path b/checkpoints/checkpoint_last.pt"
run(validate, options.get_validation_parser(), saved)
run(generate, options.get_generation_parser(), f"{saved} --beam 1 --max-len-b 2")
"""

TRAINER = """
import sys
from pathlib import Path
import adv_mask_mt
from fairseq import options
from fairseq_cli import train

adv_mask_mt.register()

def run(flags):
    flags = f"{sys.argv[1]} {sys.argv[2]} --cpu --save-dir checkpoints --save-interval-updates 1 {flags}"
    train.main(options.parse_args_and_arch(options.get_training_parser(), flags.split()))
"""

FRESH_STARTS = """
run("--max-update 3 --restore-file missing.pt")
run("--max-update 2 --restore-file missing.pt")
Path("checkpoints/checkpoint_last.pt").unlink()
run("--max-update 1 --optimizer muon")
"""

PATCHED_NAMES = """
import sys
import fairseq_cli.train, adv_mask_mt

adv_mask_mt.register()
for name, module in list(sys.modules.items()):
    if name.startswith(("fairseq", "hydra", "omegaconf", "dataclasses", "sys")):
        classes = [each for each in vars(module).values() if isinstance(each, type) and each.__module__ == name]
        for owner in (module, *classes):
            for key, value in vars(owner).items():
                origin = getattr(value if callable(value) else type(value), "__module__", None) or ""
                wrapped = callable(value) and "_wrappers" in getattr(value, "__dict__", ())
                if wrapped or origin.startswith("adv_mask_mt"):
                    print("patched", key)
"""


def test_a_program_trains_several_times_and_then_generates(toy_data, tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)
    result = forked("python", "program.py", toy_data, repr(f"{MODEL} {TRAINING}"), cwd=tmp_path).ok()
    assert result.output.count("\nH-") == 16
    first, second = (Training(toy_data, tmp_path / name).checkpoint() for name in "ab")
    assert [each["optimizer_history"][-1]["num_updates"] for each in (first, second)] == [14, 14]
    assert any("momentum_buffer" in state for state in second["last_optimizer_state"]["state"].values())


def test_a_program_that_restores_a_missing_file_starts_afresh_and_loses_no_checkpoint(toy_data, tmp_path):
    (tmp_path / "program.py").write_text(TRAINER + FRESH_STARTS)
    forked("python", "program.py", toy_data, repr(f"{MODEL} {TRAINING}"), cwd=tmp_path).ok()
    assert Training(toy_data, tmp_path).checkpoint()["optimizer_history"][-1]["num_updates"] == 1
    kept = [len(list(folder.glob("checkpoint_1_*.pt"))) for folder in tmp_path.glob("checkpoints/earlier-*")]
    assert sorted(kept) == [2, 3]


@pytest.mark.parametrize(("task", "status"), [("translation", 0), ("adversarial_mask_translation", 2)])
def test_a_high_loss_stops_a_program_only_with_our_task(toy_data, tmp_path, task, status):
    flags = f"--task {task} --criterion cross_entropy --decoder-normalize-before --warmup-updates 1 --lr 50"
    (tmp_path / "program.py").write_text(f"{TRAINER}run('{flags} --max-update 2')")
    result = forked("python", "program.py", toy_data, repr(f"{MODEL} {TRAINING}"), cwd=tmp_path)
    assert result.status == status


def test_a_scheduler_with_no_dataclass_trains(toy_data, tmp_path):
    training = Training(toy_data, tmp_path)
    flags = """--optimizer sgd --lr-scheduler manual --update2lr '{"0": 0.5}' --batch-size 8 --max-update 1 --cpu"""
    fairseq("train", toy_data, PLUGIN, MODEL, flags, "--save-dir", training.path().parent).ok()
    assert training.checkpoint()["last_optimizer_state"]["param_groups"][0]["lr"] == 0.5


def test_every_patch_is_in_the_list(tmp_path):
    (tmp_path / "program.py").write_text(PATCHED_NAMES)
    lines = forked("python", tmp_path / "program.py").ok().output.splitlines()
    patched = {line.split()[1] for line in lines if line.startswith("patched ")}
    patched -= {"__loader__", "OmegaConf", "copy", "inspect"}  # the start-up hook's, and those of hydra_shortcut.py
    listed = {line.split()[0].rpartition(".")[2] for line in patching.__doc__.splitlines() if line.startswith("    ")}
    assert {"eval", "torch", "Trainer", "__init__", "excepthook"} <= patched <= listed


def test_fairseqs_readers_of_settings_take_what_they_took():
    adv_mask_mt.register()
    assert [utils.eval_bool(value, default="default") for value in ("True", "0", True)] == [True, False, "default"]
    assert utils.eval_str_list(" [1, 2]") == utils.eval_str_list([1, 2]) == [1.0, 2.0]
