from collections import Counter

import pytest
from fairseq.data import Dictionary

from adv_mask_mt.text.codec import Codec
from adv_mask_mt.text.subwords import SCHEMES
from adv_mask_mt.training.models.bert.reader import SourceText

LINE = "The dog's owner, a neighbour, didn't come."


def spell(pieces, data=None):
    dictionary = Dictionary()
    tokens = [dictionary.add_symbol(piece) for piece in pieces]
    return SourceText(dictionary, data, "en", "[MASK]", "[UNK]")(tokens)


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize("style", [None, "wmt14"])
def test_the_text_comes_back_without_its_padding_or_a_tag(tmp_path, scheme, style):
    codec = Codec("en", "de", style, SCHEMES[scheme].learn(Counter(LINE.split() * 2), 10))
    codec.save(tmp_path)
    assert spell(["<pad>", "</s>", *codec.encode_source(LINE), "</s>"], tmp_path) == LINE


@pytest.mark.parametrize(
    ("pieces", "text"),
    [
        ("▁un believ able ▁news", "unbelievable news"),
        ("▁un be liev able ▁new s", "unbelievable news"),
        ("un@@ believ@@ able news", "unbelievable news"),
        ("▁un <s> able <s> <s> ▁news <unk>", "un [MASK] able [MASK] [MASK] news [UNK]"),
        ("un@@ <s> able news", "un [MASK] able news"),
    ],
)
def test_without_a_tokeniser_the_marks_of_the_subwords_decide(pieces, text):
    assert spell(pieces.split()) == text
