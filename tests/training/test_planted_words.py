"""Both learners, with default settings, against a translator that learns from synthetic text."""

import random

import pytest
import torch

from adv_mask_mt.masking.masker import MaskSettings
from adv_mask_mt.training.models.adapter import adapt
from tests.support import toy

FILLERS, PLANTED, LENGTH, UPDATES = range(10), range(10, 20), 8, 5 * toy.COMPARE_EVERY


def batch(rng, rows=32):
    """A sentence repeats one filler, which its neighbours give away, around one planted word that nothing does."""
    texts = [[rng.choice(FILLERS)] * LENGTH for _ in range(rows)]
    for words in texts:
        words[rng.randrange(LENGTH)] = rng.choice(PLANTED)
    return toy.batch([(" ".join(f"s{word}" for word in words), f"t{min(words)} t{max(words)}") for words in texts])


@pytest.mark.system
def test_a_learner_finds_the_planted_words_and_keeps_its_entropy(learner):
    task, model, criterion = toy.build(mask_strategy=learner, model={"encoder_embed_dim": 32})
    optimizer = torch.optim.Adam([*model.parameters(), *criterion.parameters()], lr=0.003, fused=True)
    rng, logs = random.Random(0), []
    for criterion.update in range(UPDATES):
        optimizer.zero_grad()
        loss, _, log = criterion(model, batch(rng))
        loss.backward()
        optimizer.step()
        criterion.learner.step()
        logs.append(log)

    def mean(total, count, last):
        return (sum(log.get(total, 0) for log in logs[-last:]) / sum(log.get(count, 0) for log in logs[-last:])).item()

    inputs = batch(rng, rows=500)["net_input"]
    mask = criterion.learner.choose(criterion.describe(adapt(model), inputs)[0]).mask
    planted = inputs["src_tokens"] >= task.source_dictionary.index(f"s{PLANTED[0]}")
    assert planted[mask].float().mean() > 2.5 / LENGTH
    assert mean("entropy", "uniform_entropy", 50) == pytest.approx(MaskSettings.entropy, abs=0.05)
    assert mean("learned_reward", "compared", 100) > 1.5 * mean("random_reward", "compared", 100)
    assert sum("compared" in log for log in logs) == UPDATES // toy.COMPARE_EVERY
