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
        ("--mask-rat 0.1", r"--mask-rat is not a flag .* Did you mean --mask-rate\?"),
        ("--max_update 5", r"Did you mean --max-update\?"),
        ("--encoder-layer 3", r"Did you mean --encoder-layers\?"),
        ("--mask-strategy actor-critic", r"Did you mean actor_critic\? The choices are: reinforce"),
        ("--mask-strategy Token", r"Did you mean token\?"),
        ("--arch transfomer", r"--arch cannot be 'transfomer'. Did you mean transformer\?"),
        ("--optimizer adamm", r"Did you mean adam\?"),
        ("--lr fast", "--lr needs a number"),
        ("--lr 1e-", "--lr needs a number"),
        ("--lr -1", "--lr must be 0 or more"),
        ("--max-update many", "--max-update needs a whole number"),
        ("--dropout 30", "--dropout must be from 0 to 1, not 30"),
        ("--max-tokens 0", "give the size of a batch"),
        ("--valid-subset vaild", "Dataset not found: vaild"),
        ("--best-checkpoint-metric bleu", "bleu needs --eval-bleu"),
        ("--mask-rate 2", "between 0 and 1"),
        ("--policy-heads 5", "does not divide"),
        ("--encoder-attention-heads 5", "divisible by num_heads"),
        ("--criterion nat_loss", "cannot train with masks"),
        ("-s fr -t en", "dict.fr.txt"),
        ("--finetune-from-model missing.pt", "missing.pt: no such file"),
    ],
)
def test_it_is_named_and_nothing_is_written(toy_data, tmp_path, flags, message):
    with pytest.raises(InputError, match=message):
        train(toy_data, load_recipe("demo"), Run(tmp_path / "run"), words(flags))
    assert not (tmp_path / "run").exists()
