import random

from adv_mask_mt.corpus import tokenizer
from adv_mask_mt.text.codec import Codec
from tests.corpus.helpers import write_pairs


def test_the_default_size_follows_the_words_of_the_pairs(prepare_own, tmp_path, monkeypatch):
    monkeypatch.setattr(tokenizer, "DEFAULT_SIZES", {100: 10, 1000: 20})
    pairs = [(f"Beispielsatz {i}", f"{i} illustrations") for i in range(100, 125)]
    for count, size in ((24, 10), (25, 20)):
        data = prepare_own(write_pairs(tmp_path / "text", pairs[:count]), "--subwords", "subword-nmt").data
        assert Codec.load(data).subwords.size == size


def test_a_large_alphabet_without_spaces_leaves_room_for_merges(prepare_own, tmp_path):
    rng = random.Random(0)
    characters = [chr(0x4E00 + i) for i in range(2500)]
    phrases = ["".join(rng.choices(characters, k=15)) for _ in range(300)]
    pairs = [(phrases[i - 1] + phrases[i], "a line") for i in range(300)]
    result = prepare_own(write_pairs(tmp_path / "text", pairs))
    assert "3,600" in result.messages and "--vocab-size" in result.messages
    merges = list(Codec.load(result.data).subwords.merges())
    assert len({result for *_, result in merges}) == 1000
