import pytest

from adv_mask_mt.corpus.synthetic import sentence_pairs
from adv_mask_mt.text.subwords import SCHEMES
from tests.corpus.helpers import figures, lines_of, stored_text, text, write_pairs

PRIVATE = [
    ("Frau Qwyzlak, „Qwyzlak“ (Qwyzlak) und Qwyzlaks Hund.", "Mrs Qwyzlak, Qwyzlak! And Qwyzlak's dog."),
    ("Es ist Katze-Hund, ja Katze-Hund da.", "It is 9081726354, yes 9081726354 there."),
    ("我们看见欧阳锋了，欧阳锋很好。", "เราเห็นศรีสวัสดิ์ ศรีสวัสดิ์"),
]
COMMON = [("Herr Dendrisal kommt. 我们", "He comes."), ("Er geht. 我们", "There Dendrisal goes.")]


@pytest.mark.parametrize("scheme", SCHEMES)
def test_no_subword_is_learnt_from_a_word_of_one_pair_or_line(prepare, tmp_path, scheme):
    pairs = [*sentence_pairs(600), *PRIVATE * 3, *COMMON, (PRIVATE[0][0].rstrip("."), "Another translation.")]
    valid = write_pairs(tmp_path / "valid", [("kalzywQ 锋阳欧", "Qwyzlak 4536271809")])
    (tmp_path / "mono").write_bytes(text([PRIVATE[0][1], "Vrbqk saw Vrbqk, Vrbqk and Vrbqk."]))
    flags = ["--train", write_pairs(tmp_path / "train", pairs), "--valid", valid, "--mono-target", tmp_path / "mono"]
    data = prepare("-s", "de", "-t", "en", *flags, "--subwords", scheme, "--vocab-size", 4000).data

    entries = {line.split(" ")[0].strip("▁@") for line in lines_of(data / "dict.de.txt") if not line.startswith("<0x")}
    for part in ("wyz", "zla", "e-H", "081", "欧阳", "阳锋", "สวัส", "Vrb", "bqk"):
        assert not [entry for entry in entries if part in entry]
    assert {"Dendrisal", "Katze", "我们"} <= entries
    assert stored_text(data, "train") == pairs
    assert [figures(data)["valid"][side]["unknown_rate"] for side in ("source", "target")] == [0, 0]
