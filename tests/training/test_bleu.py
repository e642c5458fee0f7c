from types import SimpleNamespace

import pytest
import sacrebleu
import torch
from fairseq.data import Dictionary

from tests.support import toy


@pytest.mark.system
@pytest.mark.parametrize(
    ("hypothesis", "reference", "tokenize"),
    [
        ("▁面包 师 很 早 就 开 店 了 。", "▁面包 师 很 早 就 开 门 了 。", "char"),
        ("▁แมว นอน อยู่ บน โต๊ะ", "▁แมว นอน อยู่ บน เตียง", "char"),
        ("▁The ▁old ▁v an ▁stops ▁right ▁here .", "▁The ▁old ▁v an ▁stops ▁right ▁now .", "13a"),
    ],
)
def test_validation_bleu_is_sacrebleus_with_a_tokeniser_that_suits_the_text(hypothesis, reference, tokenize):
    task, model, _ = toy.build(eval_bleu=True, eval_bleu_remove_bpe="sentencepiece")
    task.tgt_dict = Dictionary()
    written, wanted = (task.tgt_dict.encode_line(line).long() for line in (hypothesis, reference))
    task.datasets["valid"] = SimpleNamespace(tgt=[wanted])
    task.inference_step = lambda *_, **__: [[{"tokens": written}]]
    bleu = task._inference_with_bleu(None, {"target": torch.stack([wanted])}, model)
    joined = [line.replace(" ", "").replace("▁", " ").strip() for line in (hypothesis, reference)]
    assert 30 < bleu.score == sacrebleu.corpus_bleu(joined[:1], [joined[1:]], tokenize=tokenize).score
