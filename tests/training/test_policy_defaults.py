"""Which settings a policy gets: those of the flags, of the run that it belongs to, or today's."""

import pytest
import torch

from adv_mask_mt.training.config import FIRST_POLICY_DEFAULTS
from tests.support import toy
from tests.support.commands import Training


def settings_of(criterion):
    settings = criterion.learner.settings
    return criterion.learner.optimizer.adam.param_groups[0]["lr"], settings.entropy_weight, settings.advantage


@pytest.mark.parametrize(
    ("flags", "new", "begun_earlier"),
    [
        ({}, (1e-3, None, "sentence"), (1e-4, 0.5, "paper")),
        ({"policy_lr": 0.0, "policy_entropy_weight": 0.0}, (0, 0, "sentence"), (0, 0, "paper")),
        ({"policy_entropy": 0.6, "policy_advantage": "sentence"}, (1e-3, None, "sentence"), (1e-4, None, "sentence")),
    ],
)
def test_a_run_keeps_the_defaults_that_it_began_with_and_flags_win(flags, new, begun_earlier):
    first, second = (toy.build(mask_strategy="actor_critic", **flags)[2] for _ in range(2))
    assert settings_of(first) == new
    state = first.state_dict()
    del state["_extra_state"]["policy_defaults"], state["_extra_state"]["masker"]["bonus"]
    first.load_state_dict(state)
    second.load_state_dict(first.state_dict())
    assert settings_of(first) == settings_of(second) == begun_earlier


def test_a_wide_transformer_policy_learns_more_slowly():
    assert settings_of(toy.build(model={"encoder_embed_dim": 256})[2])[0] == 5e-4


@pytest.mark.system
def test_fine_tuning_gets_todays_defaults_but_a_runs_next_stage_keeps_its_own(toy_data, tmp_path):
    earlier = Training(toy_data, tmp_path / "stages" / "first")
    earlier.folder.mkdir(parents=True)
    earlier.run("--max-update 1").ok()
    state = earlier.checkpoint()
    del state["criterion"]["_extra_state"]["policy_defaults"]
    for start, kept in ((earlier.path(), True), (tmp_path / "model.pt", False)):
        torch.save(state, start)
        training = Training(toy_data, tmp_path / str(kept))
        training.folder.mkdir()
        training.run("--max-update 1 --finetune-from-model", start).ok()
        assert (training.checkpoint()["criterion"]["_extra_state"]["policy_defaults"] == FIRST_POLICY_DEFAULTS) == kept
