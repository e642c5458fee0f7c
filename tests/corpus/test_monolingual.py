import csv
import io
import json
import lzma
import os
import threading
import zipfile
from collections import Counter

import openpyxl
import pytest

from adv_mask_mt.corpus import shards
from adv_mask_mt.corpus.tokenizer import scale_down
from adv_mask_mt.text.codec import Codec
from adv_mask_mt.text.spacing import Spacing
from adv_mask_mt.text.subwords import SCHEMES
from tests.corpus import helpers
from tests.corpus.helpers import contents, stored_text, synthetic_pairs, text, write_pairs, write_tar

PAIRS = synthetic_pairs(60)
PROSE = ["Zebras jump, quickly.", 'He said: "no"; we left.', "English, French, and Thai", "Rain", "Red, blue, green."]


@pytest.fixture
def with_mono(prepare, tmp_path):
    train, valid = write_pairs(tmp_path / "train", PAIRS[:50]), write_pairs(tmp_path / "valid", PAIRS[50:])
    return lambda *flags, **options: prepare(
        "-s", "de", "-t", "en", "--train", train, "--valid", valid, *flags, **options
    )


def write(path, lines):
    path.write_bytes(text(lines))
    return path


def stored(data, lang="en"):
    from fairseq.data import Dictionary, data_utils

    dictionary, codec = Dictionary.load(str(data / f"dict.{lang}.txt")), Codec.load(data)
    sentences = [each.tolist() for each in data_utils.load_indexed_dataset(str(data / f"mono.{lang}"))]
    assert all(sentence[-1] == dictionary.eos() for sentence in sentences)
    assert sum(map(len, sentences)) == figures(data)[lang]["tokens"]
    return [codec.subwords.join([dictionary[index] for index in sentence[:-1]]) for sentence in sentences]


def figures(data):
    return json.loads((data / "manifest.json").read_text()).get("mono")


def delimited(rows, separator=","):
    file = io.StringIO()
    csv.writer(file, delimiter=separator).writerows(rows)
    return file.getvalue().encode("utf-8-sig")


def workbook(rows):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    book.save(file)
    return file.getvalue()


def archive(members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as zip_file:
        for name, content in members.items():
            zip_file.writestr(name, content)
    return file.getvalue()


@pytest.mark.parametrize("scheme", SCHEMES)
def test_both_languages_are_stored_with_no_unknown_piece_whatever_the_shards(with_mono, tmp_path, monkeypatch, scheme):
    german = ["Zwölf\tBoxkämpfer", "<s> 猫 @@", *(de for de, _ in synthetic_pairs(30, seed=1))]
    files = [
        write(tmp_path / name, lines) for name, lines in zip("abc", (german[:1], german[1:9], german[9:]), strict=True)
    ]
    flags = ["--mono-source", *files[:2], "--mono-source", files[2], "--mono-target", write(tmp_path / "d", PROSE)]
    data = with_mono(*flags, "--subwords", scheme).data
    assert stored(data, "de") == ["Zwölf Boxkämpfer", *german[1:]]
    assert stored(data, "en") == PROSE
    assert stored_text(data, "train") == PAIRS[:50]
    monkeypatch.setattr(shards, "SHARD_PAIRS", 7)
    assert contents(with_mono(*flags, "--subwords", scheme).data) == contents(data)


def test_data_without_such_text_has_no_trace_of_it(with_mono):
    result = with_mono()
    assert figures(result.data) is None
    assert not list(result.data.glob("mono*"))
    assert "monolingual" not in result.report


def test_lines_are_dropped_and_counted_by_reason(with_mono, tmp_path, monkeypatch):
    monkeypatch.setattr(shards, "SHARD_PAIRS", 4)
    too_long = ["a " * 1024, "".join(chr(0x4E00 + i) for i in range(1100))]
    leaked = [PAIRS[50][1].replace(" ", "\u00a0"), PAIRS[51][0]]
    lines = [*PROSE, " ", *too_long, *leaked, f" {PROSE[0]}", "a " * 1023]
    result = with_mono("--mono-target", write(tmp_path / "mono", lines))
    assert stored(result.data) == [*PROSE, " ".join("a" * 1023)]
    [(lang, english)] = figures(result.data).items()
    assert (lang, english["read"], english["kept"]) == ("en", 12, 6)
    assert english["dropped"] == {"empty": 1, "too_long": 2, "leaked": 2, "repeated": 1}
    assert f"{shards.REASONS['leaked']} 2" in " ".join(result.report.split())


def test_sentences_that_are_held_out_by_size_are_dropped_too(prepare, tmp_path):
    corpus = write_pairs(tmp_path / "all", PAIRS)
    flags = ["--train", corpus, "--valid-size", 4, "--test-size", 5, "--mono-target", f"{corpus}.en"]
    data = prepare("-s", "de", "-t", "en", *flags).data
    assert stored(data) == [en for _, en in stored_text(data, "train")]
    assert figures(data)["en"]["dropped"]["leaked"] == 9


def test_a_named_corpus_tokenises_the_text_in_its_own_way(prepare, tmp_path):
    mirror = write_tar(tmp_path / "talks.tgz", helpers.iwslt14_members(PAIRS[:50], PAIRS[50:]))
    mono = write(tmp_path / "mono", ["It's raining, Joe.", "it &apos;s raining , joe .", PAIRS[55][1], PAIRS[22][1]])
    data = prepare("iwslt14", "--from", mirror, "--mono-target", mono).data
    assert stored(data) == ["it &apos;s raining , joe ."]
    assert figures(data)["en"]["dropped"] == {"empty": 0, "too_long": 0, "leaked": 2, "repeated": 1}


@pytest.mark.parametrize("scheme", SCHEMES)
def test_a_reused_dictionary_does_not_change(with_mono, tmp_path, scheme):
    earlier = with_mono("--subwords", scheme).data
    result = with_mono("--tokenizer-from", earlier, "--mono-target", write(tmp_path / "mono", PROSE))
    assert (result.data / "dict.en.txt").read_bytes() == (earlier / "dict.en.txt").read_bytes()
    warned = f"{tmp_path / 'mono'}:" in result.messages
    assert (stored(result.data) == PROSE) == (scheme == "sentencepiece") != warned


def test_the_text_helps_to_learn_subwords_but_does_not_swamp_the_pairs(prepare, tmp_path):
    """Unscaled, "yz" would be the most frequent word by far. Scaled, it is second, with 30 against 40 and 20."""
    pairs = write_pairs(tmp_path / "pairs", [("ab", "ab")] * 19 + [("cd", "cd")] * 9 + [("ab cd", "cd ab")])
    mono = write(tmp_path / "mono", ["yz " * count for count in range(1, 100)])
    flags = ["--train", pairs, "--valid", pairs, "--no-drop-leaked", "--mono-target", mono, "--subwords", "subword-nmt"]
    data = prepare("-s", "de", "-t", "en", *flags).data
    assert helpers.lines_of(data / "bpe.codes")[1:] == ["a b</w>", "y z</w>", "c d</w>"]


def test_scaling_keeps_a_share_of_the_rare_words_and_never_scales_up():
    counts = {"the": 1000} | {f"{i:03}": 1 for i in range(1000)}
    scaled = scale_down(counts, Spacing(words=250, characters=10_000))
    assert (scaled.pop("the"), Counter(scaled.values())) == (125, {1: 125})
    assert sum(scale_down(counts, Spacing(words=10_000, characters=750)).values()) == 250
    assert scale_down(counts, Spacing(words=10_000, characters=10_000)) == counts


NUMBERED = [[f"Satz {number}", line] for number, line in enumerate(PROSE)]
ALONE = [[line] for line in PROSE]
UNITS = "".join(f'<tu><tuv xml:lang="en-GB"><seg>{line}</seg></tuv></tu>' for line in PROSE)
FORMS = {
    "windows.txt": "\r\n".join([*PROSE, "", ""]).encode("utf-16"),
    "tabs.txt": text(line.replace(" ", "\t") for line in PROSE),
    "packed.xz": lzma.compress(text(PROSE)),
    "heading.csv": delimited([["German", "English"], *NUMBERED]),
    "english_first.csv": delimited([["English", "German"], *(row[::-1] for row in NUMBERED)]),
    "heading.txt": delimited([["de", "en"], *NUMBERED], ";"),
    "generic.tsv": delimited([["id", "Sentence"], *NUMBERED], "\t"),
    "one_column.csv": delimited([["English"], *ALONE]),
    "no_heading.csv": delimited(ALONE),
    "no_heading_semicolon.csv": delimited(ALONE, ";"),
    "heading.xlsx": workbook([["Our stories"], ["German", "English"], *NUMBERED]),
    "no_heading.xlsx": workbook(ALONE),
    "crawl.jsonl": text(json.dumps({"url": "a", "text": line}) for line in PROSE),
    "memory.tmx": f"<tmx><body>{UNITS}</body></tmx>".encode(),
    "opus.zip": archive({"README": "Read me", "a.de-en.de": "Satz", "a.de-en.en": text(PROSE)}),
    "table.zip": archive({"a.csv": delimited([["German", "English"], *NUMBERED])}),
    "indented.txt": text(f"\t{line}" for line in PROSE),
    "verses.txt": text([*PROSE[:2], "<range>", *PROSE[2:], "<range>"]),
    "only.zip": archive({"a/": "", "a/stories.txt": text(PROSE), "__MACOSX/a/._stories.txt": "\0"}),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_lines(with_mono, tmp_path, name):
    (tmp_path / name).write_bytes(FORMS[name])
    data = with_mono("--mono-target", tmp_path / name, "--subwords", "subword-nmt").data
    assert (stored(data), figures(data)["en"]["read"]) == (PROSE, len(PROSE))


@pytest.mark.parametrize(
    ("name", "content", "columns"),
    [
        ("tatoeba.txt", text(map("\t".join, NUMBERED)), "1,2"),
        ("named.csv", delimited([["text", "Ours"], *NUMBERED]), "text,Ours"),
        ("heading.csv", FORMS["heading.csv"], "2,1"),
        ("no_heading.xlsx", FORMS["no_heading.xlsx"], "1,2"),
        ("tatoeba.zip", archive({"a.txt": text(map("\t".join, NUMBERED))}), "1,2"),
        ("prose.txt", text(PROSE), "1,2"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_columns_counts_where_a_table_leaves_the_choice_open(with_mono, tmp_path, name, content, columns):
    (tmp_path / name).write_bytes(content)
    assert stored(with_mono("--mono-target", tmp_path / name, "--columns", columns).data) == PROSE


def test_a_pipe_and_a_tar_archive_are_read(with_mono, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=write, args=(pipe, PROSE[:2]), daemon=True).start()
    tar = write_tar(tmp_path / "more.tar.gz", {"en/a": text(PROSE[2:4]), "de/a": b"Satz", "en/b": text(PROSE[4:])})
    assert stored(with_mono("--mono-target", pipe, tar).data) == PROSE


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("missing", None, "missing:"),
        ("mono.de.xz", FORMS["packed.xz"], "mono.de.xz:"),
        ("blank", b"\n \n", "blank:"),
        ("leaked", text([PAIRS[50][1]]), shards.REASONS["leaked"]),
        ("latin1", "Café".encode("latin-1"), "latin1, line 1:"),
        ("other.csv", delimited([["German", "French"], *NUMBERED]), "1 'German', 2 'French'"),
        ("two.zip", archive({"a.txt": "A", "b.txt": "B"}), "a.txt, b.txt"),
        ("table.zip", archive({"a.xlsx": "A"}), "a.xlsx"),
        ("pairs.txt", text(map("\t".join, NUMBERED)), "--columns"),
        ("pairs.xz", lzma.compress(text(map("|".join, NUMBERED))), "--columns"),
        ("pairs.zip", archive({"a.txt.xz": lzma.compress(text(map("\t".join, NUMBERED)))}), "--columns"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_text_that_cannot_be_used_is_refused(with_mono, tmp_path, name, content, cause):
    if content:
        (tmp_path / name).write_bytes(content)
    assert cause in with_mono("--mono-target", tmp_path / name, refused=True).messages
