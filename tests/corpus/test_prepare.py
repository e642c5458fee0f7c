import bz2
import lzma
import os
import re
import subprocess
import sys
import time
import zipfile
from collections import Counter

import pytest

from adv_mask_mt.cli.main import main
from adv_mask_mt.corpus import shards, tokenizer
from adv_mask_mt.text.codec import Codec
from adv_mask_mt.text.subwords import SCHEMES, SubwordNmt
from tests.corpus.helpers import INPUTS, contents, figures, lines_of, stored_text, synthetic_pairs, text, write_pairs

DE_EN = ("-s", "de", "-t", "en")
KEEP = "--no-drop-leaked"
PAIRS = synthetic_pairs(60)


@pytest.fixture
def corpus(tmp_path):
    return write_pairs(tmp_path / "corpus", PAIRS)


@pytest.mark.parametrize("scheme", SCHEMES)
def test_shards_and_workers_change_no_byte(prepare, corpus, monkeypatch, scheme):
    flags = (*DE_EN, "--train", corpus, "--valid-size", 5, "--test", corpus, KEEP, "--subwords", scheme)
    whole = prepare(*flags).data
    monkeypatch.setattr(shards, "SHARD_PAIRS", 7)
    assert contents(prepare(*flags).data) == contents(whole)
    assert stored_text(whole, "test") == PAIRS


def test_the_files_equal_those_of_fairseq_preprocess(prepare, corpus, tmp_path):
    from fairseq import options
    from fairseq_cli import preprocess

    unseen = [("", ""), ("Zwölf Jäger!", "Twelve quick hunters!")]
    test = write_pairs(tmp_path / "unseen", unseen)
    codes = tmp_path / "codes"
    codes.write_bytes(SubwordNmt.learn(Counter(" ".join(map(" ".join, PAIRS)).split()), 50).model)
    data = prepare(*DE_EN, "--train", corpus, "--valid", corpus, "--test", test, KEEP, "--tokenizer-from", codes).data
    encode, stock = Codec.load(data).encode_source, tmp_path / "stock"
    flags = [*DE_EN, "--joined-dictionary", "--destdir", str(stock)]
    for split, pairs in (("train", PAIRS), ("valid", PAIRS), ("test", unseen)):
        write_pairs(tmp_path / split, [[" ".join(encode(side)) for side in pair] for pair in pairs])
        flags += [f"--{split}pref", str(tmp_path / split)]
    preprocess.main(options.get_preprocessing_parser().parse_args(flags))
    expected = {name: content for name, content in contents(stock).items() if name != "preprocess.log"}
    assert len(expected) == 14
    assert {name: (data / name).read_bytes() for name in expected} == expected


def test_preparing_imports_neither_torch_nor_fairseq(corpus, tmp_path):
    script = (
        "import sys; from adv_mask_mt.cli.main import main; "
        "sys.exit(main(sys.argv[1:]) or bool({'torch', 'fairseq'} & sys.modules.keys()))"
    )
    arguments = ["prepare", *DE_EN, "--train", corpus, "--valid-size", "5", "--out", tmp_path / "data"]
    assert subprocess.run([sys.executable, "-c", script, *arguments]).returncode == 0


def test_each_file_may_be_compressed_in_its_own_way(prepare_own, corpus, tmp_path):
    (tmp_path / "packed.de.bz2").write_bytes(bz2.compress(text(de for de, _ in PAIRS)))
    (tmp_path / "packed.en.xz").write_bytes(lzma.compress(text(en for _, en in PAIRS)))
    assert contents(prepare_own(tmp_path / "packed").data) == contents(prepare_own(corpus).data)


@pytest.mark.parametrize(
    ("heading", "row", "flags"),
    [
        ([], "{0}\t{1}", []),
        ([], "{0}\t{1}\t", []),
        (["DE\ten"], "{0}\t{1}", []),
        (["target\tsource"], "{1}\t{0}", ["--columns", "2,1"]),
        ([], "7\t{1}\t{0}\tlicence", ["--columns", "3,2"]),
    ],
)
def test_a_table_gives_the_same_as_aligned_files(prepare_own, corpus, tmp_path, heading, row, flags):
    (tmp_path / "table.tsv").write_bytes(text([*heading, *(row.format(*pair) for pair in PAIRS), ""]))
    assert contents(prepare_own(tmp_path / "table.tsv", *flags).data) == contents(prepare_own(corpus).data)


def test_no_held_out_sentence_stays_in_training(prepare, tmp_path):
    pairs = [(f"Satz {i % 70}", f"sentence {i // 3}") for i in range(120)]
    data = prepare(*DE_EN, "--train", write_pairs(tmp_path / "all", pairs), "--valid-size", 8).data
    valid = stored_text(data, "valid")
    held = {side for pair in valid for side in pair}
    assert len(held) == 16
    assert set(valid) <= set(pairs)
    assert stored_text(data, "train") == [pair for pair in pairs if held.isdisjoint(pair)]
    train = figures(data)["train"]
    assert train["dropped"]["held_out"] == 8
    assert train["kept"] + sum(train["dropped"].values()) == train["read"] == 120


def test_a_held_out_test_set_shares_no_sentence_and_leaves_the_validation_set_as_it_was(prepare, tmp_path):
    pairs = [(f"Satz {i % 70}", f"sentence {i // 3}") for i in range(120)]
    flags = (*DE_EN, "--train", write_pairs(tmp_path / "all", pairs), "--valid-size", 4)
    data = prepare(*flags, "--test-size", 5).data
    train, valid, test = (stored_text(data, split) for split in ("train", "valid", "test"))
    held = {side for pair in valid + test for side in pair}
    assert (len(test), len(held)) == (5, 18)
    assert train == [pair for pair in pairs if held.isdisjoint(pair)]
    assert valid == stored_text(prepare(*flags).data, "valid")
    assert lines_of(data / "text/test.en") == [en for _, en in test]


def test_every_training_corpus_is_read_whatever_its_form(prepare, corpus, tmp_path):
    first, second = write_pairs(tmp_path / "a", PAIRS[:10]), write_pairs(tmp_path / "b", PAIRS[10:35], ("x", "y"))
    (tmp_path / "c.tsv").write_bytes(text(["English\tGerman", *(f"{en}\t{de}" for de, en in PAIRS[35:])]))
    corpora = ["--train", first, "--train", f"{second}.x", f"{second}.y", "--train", tmp_path / "c.tsv"]
    result = prepare(*DE_EN, *corpora, "--valid-size", 5)
    assert contents(result.data) == contents(prepare(*DE_EN, "--train", corpus, "--valid-size", 5).data)
    assert "c.tsv: 25 " in result.messages


def test_a_leaked_pair_is_dropped_before_it_could_be_held_out(prepare, corpus, tmp_path):
    test = write_pairs(tmp_path / "test", PAIRS[:50])
    data = prepare(*DE_EN, "--train", corpus, "--valid-size", 5, "--test", test).data
    assert sorted(stored_text(data, "train") + stored_text(data, "valid")) == sorted(PAIRS[50:])


def test_the_report_counts_duplicates_overlap_lengths_and_unknown_pieces(prepare, tmp_path):
    train = write_pairs(tmp_path / "train", [("a", "b"), ("a", "b"), ("a  a", "c"), ("", "c")])
    valid = write_pairs(tmp_path / "valid", [("a", "b"), ("a a", "b x"), ("c c c", "y")])
    result = prepare(*DE_EN, "--train", train, "--valid", valid, KEEP, "--subwords", "subword-nmt")
    splits = figures(result.data)
    assert (splits["train"]["read"], splits["train"]["kept"], splits["train"]["duplicates"]) == (4, 3, 1)
    assert splits["valid"]["in_training"] == {"pair": 1, "source": 2, "target": 1}
    assert splits["valid"]["source"] == {"mean_pieces": 2, "max_pieces": 3, "unknown_rate": 0}
    assert splits["valid"]["target"]["unknown_rate"] == 0.5
    assert "empty 1 0" in " ".join(result.report.split())
    assert "50.000%" in result.report


def test_a_line_without_spaces_is_too_long_by_its_pieces(prepare_own, tmp_path):
    long = "".join(chr(0x4E00 + i) for i in range(2000))
    data = prepare_own(write_pairs(tmp_path / "text", [PAIRS[0], (long, "long"), PAIRS[1]])).data
    assert figures(data)["train"]["dropped"]["too_long"] == 1
    assert stored_text(data, "train") == stored_text(data, "valid") == PAIRS[:2]


def test_scripts_without_spaces_are_kept_exactly_even_where_unseen(prepare, tmp_path):
    train = write_pairs(tmp_path / "train", [("我喜欢猫。", "ฉันชอบแมว"), ("我喜欢狗！", "ฉันชอบหมา")])
    unseen = [("他有２只鸟，对吗？", "เขามีน้ำ ๒ แก้ว")]
    data = prepare(*DE_EN, "--train", train, "--valid", write_pairs(tmp_path / "valid", unseen)).data
    assert stored_text(data, "valid") == unseen


@pytest.mark.parametrize("scheme", SCHEMES)
def test_a_vocabulary_size_is_met_or_lowered_with_a_notice(prepare_own, corpus, scheme):
    size = {"sentencepiece": 320, "subword-nmt": 30}[scheme]
    met = prepare_own(corpus, "--subwords", scheme, "--vocab-size", size)
    assert Codec.load(met.data).subwords.size == size
    assert str(size) not in met.messages.replace(str(corpus), "")
    lowered = prepare_own(corpus, "--subwords", scheme, "--vocab-size", 10**12)
    assert re.search(rf"\b{10**12}\D+{Codec.load(lowered.data).subwords.size}\b", lowered.messages)


def test_a_vocabulary_too_small_for_the_alphabet_is_raised(prepare_own, corpus):
    result = prepare_own(corpus, "--vocab-size", 10)
    assert re.search(rf"\b10\D+{Codec.load(result.data).subwords.size}\b", result.messages)
    assert stored_text(result.data, "train") == PAIRS


def test_only_the_most_frequent_words_are_learnt_from_when_there_are_too_many(prepare_own, tmp_path, monkeypatch):
    monkeypatch.setattr(tokenizer, "MAX_LEARNING_CHARACTERS", 3)
    monkeypatch.setattr(shards, "SHARD_PAIRS", 2)
    pairs = [(f"{i // 2:03} {i:04}", f"aab {i:05}") for i in range(40)]
    data = prepare_own(write_pairs(tmp_path / "text", pairs), "--subwords", "subword-nmt").data
    learnt = Codec.load(data).subwords
    assert learnt.split("aab 001") == ["aab", "0@@", "0@@", "1"]


@pytest.mark.parametrize("place", [".", "vocabulary", "data"])
def test_more_data_can_use_an_earlier_tokeniser_and_dictionary(prepare_own, corpus, tmp_path, place):
    earlier = prepare_own(corpus).data
    expected = {name: (earlier / name).read_bytes() for name in ("dict.de.txt", "dict.en.txt", "sentencepiece.model")}
    if place != ".":
        (tmp_path / "run").mkdir()
    earlier.rename(tmp_path / "run" / place)
    data = prepare_own(INPUTS / "clean", "--tokenizer-from", tmp_path / "run").data
    assert {name: (data / name).read_bytes() for name in expected} == expected
    assert [en for _, en in stored_text(data, "train")] == lines_of(INPUTS / "clean.en")


def test_a_reused_dictionary_keeps_a_piece_that_looks_like_a_byte_order_mark(prepare_own, tmp_path):
    corpus = write_pairs(tmp_path / "text", [("a \ufeff b", "c")])
    first = prepare_own(corpus).data
    assert contents(prepare_own(corpus, "--tokenizer-from", first).data) == contents(first)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("-s de -t en --train CORPUS", "--valid-size"),
        ("-s de --train CORPUS --valid CORPUS", "--train"),
        ("-s de -t de --train CORPUS --valid CORPUS", "-s and -t"),
        ("-s de -t fr --train CORPUS --valid CORPUS", "corpus.fr:"),
        ("-s de -t en --train CORPUS --valid-size 60", "--valid-size 60"),
        ("-s de -t en --train CORPUS --valid-size 30 --test-size 30", "--test-size 30"),
        ("-s de -t en --train CORPUS --valid CORPUS", "--no-drop-leaked"),
        ("-s de -t en --train CORPUS.en CORPUS.de --valid CORPUS", "corpus.en "),
        ("-s de -t en --train CORPUS CORPUS --valid CORPUS", "--train"),
        ("-s de -t en --train CORPUS --train /dev/null --valid CORPUS", "/dev/null:"),
        ("-s de -t en --train CORPUS --valid CORPUS --from CORPUS", "--from"),
        ("-s de -t en --train CORPUS --valid CORPUS --tokenizer-from CORPUS", "tokenizer.json"),
        ("-s de -t en --train CORPUS --valid CORPUS --tokenizer-from CORPUS.de", "corpus.de:"),
        ("-s de -t en --train CORPUS --valid CORPUS --tokenizer-from CORPUS --vocab-size 9", "--vocab-size"),
        ("iwslt14 --from CORPUS --train CORPUS", "--train"),
        ("iwslt14 --from CORPUS -s fr", " fr "),
    ],
)
def test_settings_that_cannot_work_are_refused(prepare, corpus, flags, cause):
    assert cause in prepare(*(flag.replace("CORPUS", str(corpus)) for flag in flags.split()), refused=True).messages


@pytest.mark.parametrize("pairs", [[], [("Satz", " ")]])
def test_text_with_no_usable_pair_is_refused(prepare, corpus, tmp_path, pairs):
    result = prepare(*DE_EN, "--train", write_pairs(tmp_path / "bad", pairs), "--valid", corpus, refused=True)
    assert "bad.en:" in result.messages


def test_an_existing_folder_is_never_touched(prepare_own, corpus, capsys):
    data = prepare_own(INPUTS / "clean").data
    before = contents(data.parent)
    assert main(["prepare", *DE_EN, "--train", str(corpus), "--valid", str(corpus), "--out", str(data)]) == 2
    assert f"{data}:" in capsys.readouterr().err
    assert contents(data.parent) == before


def test_a_killed_run_leaves_no_folder_and_no_worker_and_can_be_repeated(corpus, tmp_path, capsys):
    out, pipe = tmp_path / "run" / "data", tmp_path / "pipe.tsv"
    os.mkfifo(pipe)
    common = ["prepare", *DE_EN, "--valid-size", "5", "--out", str(out), "--train"]
    process = subprocess.Popen([sys.executable, "-m", "adv_mask_mt", *common, pipe], stdout=subprocess.PIPE)
    with process, pipe.open("wb") as stream:
        stream.write(text(["ein Satz\ta sentence"] * 4 * shards.SHARD_PAIRS))
        stream.flush()
        deadline = time.monotonic() + 30
        while not list(out.parent.rglob("2.words")):
            assert time.monotonic() < deadline
            time.sleep(0.02)
        assert main([*common, str(corpus)]) == 2
        assert f"{out}:" in capsys.readouterr().err
        process.kill()
        process.communicate(timeout=30)  # returns once the workers, which share its output, have gone too
    assert not out.exists()
    assert not list(out.parent.rglob("manifest.json"))
    time.sleep(0.1)  # a dying process closes its files one by one
    assert main([*common, str(corpus)]) == 0
    assert list(out.parent.iterdir()) == [out]


def test_tatoeba_prepares_in_one_command(prepare, public_data, tmp_path):
    """A tenth of it. tests/text reads it whole."""
    with zipfile.ZipFile(public_data / "tatoeba/deu-eng.zip") as archive, archive.open("deu.txt") as rows:
        (table := tmp_path / "deu.txt").write_bytes(b"".join(list(rows)[::10]))
    splits = figures(prepare(*DE_EN, "--train", table, "--columns", "2,1", "--valid-size", 1000).data)
    assert (splits["train"]["read"], splits["valid"]["kept"]) == (16_920, 1000)
    assert splits["valid"]["in_training"] == {"pair": 0, "source": 0, "target": 0}


def test_the_cherokee_workbook_prepares_as_it_is(prepare, public_data):
    workbook = public_data / "chren/parallel_data.xlsx"
    result = prepare("-s", "chr", "-t", "en", "--train", workbook, "--valid-size", 500, "--test-size", 500)
    splits = figures(result.data)
    assert [splits["train"]["read"], splits["valid"]["kept"], splits["test"]["kept"]] == [14_151, 500, 500]
    assert re.search(r"'Cherokee'.* chr\b.*'English'.* en\b", result.messages)
    assert all(any("Ꭰ" <= char <= "Ᏼ" for char in line) for line in lines_of(result.data / "text/test.chr"))
