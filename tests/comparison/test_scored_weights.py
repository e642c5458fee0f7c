"""The validation loss and the pairing that a comparison records for a run."""

import shutil
from dataclasses import asdict, replace

import pytest

from adv_mask_mt.comparison.trial import scored_weights, shape_digest, validation_loss
from adv_mask_mt.model.decoding import Decoding
from adv_mask_mt.model.run_folder import RUN_FORMAT
from adv_mask_mt.runs.folder import Run
from adv_mask_mt.runs.history import History

pytestmark = pytest.mark.system


@pytest.fixture
def run(comparison, tmp_path):
    return Run(shutil.copytree(comparison.out / "runs" / "control-seed7", tmp_path / "run"))


def validations(*entries):
    return History({"kind": "valid", "time": 0, **entry} for entry in entries)


def test_the_loss_is_the_best_checkpoints_or_the_last_of_an_average_and_not_the_lowest(run):
    import torch

    (run.folder / "choice.json").unlink()
    state = torch.load(run.last_checkpoint, weights_only=False)
    state["optimizer_history"][-1]["num_updates"] = 30
    torch.save(state, run.checkpoints / "checkpoint_best.pt")
    history = validations(*({"update": n, "nll_loss": x, "loss": 9} for n, x in ((30, 3.1), (40, 3.0), (60, 3.2))))
    assert validation_loss(scored_weights(run), history) == 3.1
    RUN_FORMAT.write(run.record, asdict(replace(run.settings(), decoding=Decoding(average_last=3))))
    assert validation_loss(scored_weights(run), history) == 3.2
    assert validation_loss(scored_weights(run), validations({"update": 40, "nll_loss": 3.0})) is None
    shutil.rmtree(run.checkpoints)
    assert scored_weights(run) is None


@pytest.mark.parametrize(
    ("group", "name", "value", "expected"),
    [
        ("criterion", "_name", "cross_entropy", 3.0),
        ("criterion", "_name", "nat_loss", None),
        ("criterion", "ignore_prefix_size", 1, None),
        ("dataset", "max_valid_steps", 2, None),
    ],
)
def test_only_the_likelihood_of_the_whole_validation_set_compares(run, group, name, value, expected):
    weights = scored_weights(run)
    weights.cfg[group][name] = value
    assert validation_loss(weights, validations({"update": weights.update, "loss": 3.0})) == expected


def test_the_pairing_follows_the_models_shapes_and_not_its_values(run):
    weights, name = scored_weights(run), "encoder.layers.0.fc1.weight"
    trained, narrower = (
        replace(weights, model=weights.model | {name: tensor})
        for tensor in (weights.model[name] + 1, weights.model[name][1:])
    )
    assert shape_digest(weights) == shape_digest(trained) != shape_digest(narrower)
