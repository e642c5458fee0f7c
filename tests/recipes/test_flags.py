import pytest

from adv_mask_mt.errors import InputError
from adv_mask_mt.recipes.flags import describe_changes, parse_flags


def test_a_checkpoint_that_is_named_twice_is_refused():
    with pytest.raises(InputError, match="--restore-file"):
        parse_flags(["--restore-file", "a.pt", "--restore-file=b.pt"])
    assert parse_flags(["--lr", "1", "--lr", "2"]) == {"lr": ["2"]}


def test_settings_are_compared_by_value():
    old = {"lr": ["1e-3"], "adam-betas": ["(0.9,0.98)"], "seed": ["07"], "dropout": ["0.1"], "fp16": []}
    new = {"lr": ["0.001"], "adam-betas": ["(0.9, .98)"], "seed": ["7"], "dropout": ["0.2"]}
    assert describe_changes(old, new, "--") == ["--dropout is 0.2 against 0.1", "--fp16 is not set against set"]
