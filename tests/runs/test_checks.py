"""A wrong flag or value is refused before the run's folder is made."""

import pytest

from adv_mask_mt.errors import InputError
from adv_mask_mt.recipes import load_recipe
from adv_mask_mt.runs.folder import Run
from tests.support.commands import words
from tests.support.runs import train


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--mask-rat 0.1", "--mask-rat .*--mask-rate"),
        ("--max_update 5", "--max_update .*--max-update"),
        ("--encoder-layer 3", "--encoder-layer .*--encoder-layers"),
        ("--mask-strategy actor-critic", "--mask-strategy .*actor_critic.*reinforce"),
        ("--mask-strategy Token", "Token.* token.*reinforce"),
        ("--arch transfomer", "--arch .*transfomer.* transformer"),
        ("--optimizer adamm", r"--optimizer .*adamm.* adam\?"),
        ("--lr fast", "--lr .*fast"),
        ("--lr 1e-", "--lr .*1e-"),
        ("--lr -1", "--lr .*-1"),
        ("--max-update many", "--max-update .*many"),
        ("--dropout 30", "--dropout .*30"),
        ("--max-tokens 0", "--max-tokens"),
        ("--valid-subset vaild", "vaild"),
        ("--best-checkpoint-metric bleu", "--eval-bleu"),
        ("--mask-rate 2", "mask.rate"),
        ("--policy-heads 5", "--policy-heads"),
        ("--encoder-attention-heads 5", "num_heads"),
        ("--criterion nat_loss", "--criterion nat_loss"),
        ("-s fr -t en", "dict.fr.txt"),
        ("--finetune-from-model missing.pt", "--finetune-from-model missing.pt"),
    ],
)
def test_it_is_named_and_nothing_is_written(toy_data, tmp_path, flags, message):
    with pytest.raises(InputError, match=message):
        train(toy_data, load_recipe("demo"), Run(tmp_path / "run"), words(flags))
    assert not (tmp_path / "run").exists()
