import json

import pytest

from adv_mask_mt.corpus.arrays import fold
from tests.corpus.helpers import INPUTS, figures, lines_of, stored_text, synthetic_pairs, text, write_pairs

DE_EN = ("-s", "de", "-t", "en")
PAIRS = synthetic_pairs(60)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Die Straße, bitte!", "DIE STRASSE BITTE"),
        ("It's „well-known“ .", "it\u00b4s well\u00adknown"),
        ("it &apos;s here", "It\u2019s here."),
        ("Işık için", "IŞIK İÇİN"),
        ("οδός", "ΟΔΌΣ;"),
        ("ᏣᎳᎩ", "ꮳꮃꭹ"),
        ("我有２只猫。", "我 有 2 只 猫"),
        ("यह घर है।", "यह घर है |"),
        ("- Ñe'ẽ ha'e", "\u2212 Ñe\ua78cẽ ha\u02bbe"),
        ("* * *", "***"),
    ],
)
def test_case_spacing_and_punctuation_make_no_other_sentence(one, other):
    assert len(set(fold([one, other]))) == 1


def test_marks_digits_and_symbols_do_and_so_does_punctuation_that_stands_alone():
    sentences = [
        "schon",
        "schön",
        "कल",
        "काल",
        "कील",
        "ไม่",
        "ไม้",
        "ma",
        "má",
        "ki",
        "k+i",
        "5 €",
        "5 $",
        "6 $",
        "?",
        "…",
    ]
    assert len(set(fold(sentences))) == len(sentences)


def test_pairs_that_differ_from_validation_by_their_end_mark_are_dropped(prepare):
    data = prepare(*DE_EN, "--train", INPUTS / "corpora/near", "--valid", INPUTS / "corpora/near-dev").data
    assert figures(data)["train"]["dropped"]["leaked"] == 10
    assert [de for de, _ in stored_text(data, "train")] == lines_of(INPUTS / "corpora/near.de")[10:]


def test_either_side_leaks_unless_leaks_are_kept(prepare, tmp_path):
    pairs = [*PAIRS[:50], (PAIRS[0][0].upper(), "Another translation."), ("Noch eine.", PAIRS[52][1].strip("."))]
    valid, test = write_pairs(tmp_path / "valid", PAIRS[49:53]), write_pairs(tmp_path / "test", PAIRS[:2])
    flags = (*DE_EN, "--train", write_pairs(tmp_path / "train", pairs), "--valid", valid, "--test", test)
    for result in (prepare(*flags), prepare(*flags, "--drop-leaked")):
        assert (stored_text(result.data, "train"), stored_text(result.data, "test")) == (PAIRS[2:49], PAIRS[:2])
        assert figures(result.data)["train"]["dropped"]["leaked"] == 5
        assert "drop-leaked" not in result.messages
    kept = prepare(*flags, "--no-drop-leaked")
    assert stored_text(kept.data, "train") == pairs
    assert "--no-drop-leaked" in kept.messages


def test_no_other_spelling_of_a_held_out_sentence_stays_in_the_pairs_or_the_monolingual_text(prepare, tmp_path):
    corpus = write_pairs(tmp_path / "all", PAIRS + [(de.upper(), f"{en} Indeed.") for de, en in PAIRS])
    (tmp_path / "mono").write_bytes(text(de.lower().replace(",", "") for de, _ in PAIRS))
    data = prepare(*DE_EN, "--train", corpus, "--valid-size", 7, "--mono-source", tmp_path / "mono").data
    held = {de.upper() for de, _ in stored_text(data, "valid")}
    assert len(held) == 7
    assert held.isdisjoint(de.upper() for de, _ in stored_text(data, "train"))
    assert figures(data)["train"]["kept"] == 2 * 53
    assert json.loads((data / "manifest.json").read_text())["mono"]["de"]["dropped"]["leaked"] == 7
