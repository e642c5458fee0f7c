"""Reading metrics.jsonl, and the log of a run that has none."""

from adv_mask_mt.corpus.databin import DataBin
from adv_mask_mt.runs.folder import Run, Settings

KILLED_AND_RESUMED = """\
fairseq.trainer | No existing checkpoint found run/checkpoints/checkpoint_last.pt
valid | {"epoch": 1, "valid_nll_loss": "5.0", "valid_num_updates": "10"}
train_inner | {"reward": "3.0", "num_updates": "10"}
train_inner | {"reward": "9.0", "num_updates": "15"}
train_inner | {"reward": "9.0", "num_upd{"}
fairseq.trainer | Loaded checkpoint run/checkpoints/checkpoint_last.pt (epoch 2 @ 10 updates)
train_inner | {"reward": "2.0", "num_updates": "20"}
train_inner | {"reward": "nan", "num_updates": "30"}
valid | {"epoch": 2, "valid_nll_loss": "4.0", "valid_num_updates": "30"}
"""


def test_time_adds_up_over_restarts_and_lost_updates_leave_the_curves(toy_data, tmp_path):
    log = tmp_path / "train.log"
    lines = enumerate(KILLED_AND_RESUMED.splitlines())
    log.write_text("".join(f"2026-01-01 00:{minute:02}:00 | INFO | {line}\n" for minute, line in lines))
    history = Run(tmp_path).history()
    assert (history.seconds, history.updates) == (6 * 60, 30)
    assert history.curve("train_inner", "reward") == [(10, 3.0), (20, 2.0)]
    assert history.curve("valid", "nll_loss") == [(10, 5.0), (30, 4.0)]
    assert history.curve("valid", "nll_loss", most_points=1) == [(30, 4.5)]

    Run(tmp_path).begin(DataBin(toy_data), Settings("demo", {}))  # which moves the figures into metrics.jsonl
    log.unlink()
    assert vars(Run(tmp_path).history()) == vars(history)


def test_a_line_that_a_crash_cut_short_spoils_no_other(toy_data, tmp_path):
    run, line = Run(tmp_path), '{"kind": "valid", "update": %d, "time": 0, "loss": 2.5}\n'
    run.metrics.write_text(line % 1 + line[:20])
    run.begin(DataBin(toy_data), Settings("demo", {}))
    with run.metrics.open("a") as file:
        file.write(line % 2)
    assert run.history().curve("valid", "loss") == [(1, 2.5), (2, 2.5)]


def test_a_missing_log_has_no_curves(tmp_path):
    assert Run(tmp_path).history().curve("valid", "loss") == []
