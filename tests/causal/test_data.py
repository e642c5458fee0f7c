"""Reading the corpora, and dividing them."""

import hashlib
import json
import shutil
import zipfile
from itertools import combinations

import pytest

from adv_mask_mt.causal import readers
from adv_mask_mt.causal.data import DATA_FORMAT, MANIFEST_FILE, SPLITS, prepare, read_split
from adv_mask_mt.causal.readers import Reader
from adv_mask_mt.causal.sentences import Sentence, find_words
from adv_mask_mt.errors import InputError
from tests.causal import helpers

FOLDERS = {"semeval": "semeval2010_task8", "scite": "scite", "timebank": "causal_timebank"}


def tagged(sentence):
    return [(word, tag) for word, tag in zip(sentence.words, sentence.tags, strict=True) if tag != "O"]


def noted(reader, word):
    return next(count for note, count in reader.notes.items() if word in note)


def flat(groups):
    return [sentence for group in groups for sentence in group]


@pytest.mark.parametrize(
    ("name", "sizes", "causal"), [("semeval", [8000, 2717], [1003, 328]), ("scite", [4450, 786], [1079, 191])]
)
def test_the_counts_are_those_of_the_distributed_files(public_data, name, sizes, causal):
    parts = [flat(part) for part in getattr(Reader(public_data / FOLDERS[name]), name)().values()]
    assert [len(part) for part in parts] == sizes
    assert [sum(sentence.is_causal for sentence in part) for part in parts] == causal


def test_timebank_has_all_its_links_and_is_split_by_document(public_data, tmp_path):
    reader = Reader(public_data / FOLDERS["timebank"])
    documents = reader.timebank()["train"]
    assert [noted(reader, word) for word in ("documents", "causal links", "across")] == [183, 318, 20]
    prepare("timebank", public_data / FOLDERS["timebank"], tmp_path / "data")
    splits = [set(read_split(tmp_path / "data", split)) for split in SPLITS]
    repeated = {row for first, second in combinations(map(set, documents), 2) for row in first & second}
    assert all(sum(bool(split & (set(document) - repeated)) for split in splits) == 1 for document in documents)


@pytest.mark.parametrize(
    ("name", "kept"), [("semeval", [7182, 801, 2717]), ("scite", [3998, 445, 786]), ("timebank", [1680, 452, 521])]
)
def test_the_splits_are_fixed_and_share_no_sentence(public_data, tmp_path, name, kept):
    prepare(name, public_data / FOLDERS[name], tmp_path / "data")
    splits = [[sentence.key for sentence in read_split(tmp_path / "data", split)] for split in SPLITS]
    assert list(map(len, splits)) == kept
    assert not any(set(first) & set(second) for first, second in combinations(splits, 2))


def semeval(folder, text):
    for name in ("TRAIN_FILE.TXT", "TEST_FILE_FULL.TXT"):
        (folder / name).write_bytes(text.replace("\n", "\r\n").encode())
    return flat(Reader(folder).semeval()["train"])


def test_semevals_label_says_which_phrase_is_the_cause(tmp_path):
    text = '"The <e1>flood</e1> came of <e2>heavy rain</e2>."'
    labels = ["Cause-Effect(e2,e1)", "Cause-Effect(e1,e2)", "Entity-Origin(e1,e2)", "Other"]
    found = semeval(tmp_path, "".join(f"{n}\t{text}\n{label}\nComment:\n\n" for n, label in enumerate(labels)))
    assert found[0].words == ("The", "flood", "came", "of", "heavy", "rain", ".")
    assert list(map(tagged, found)) == [
        [("flood", "B-Effect"), ("heavy", "B-Cause"), ("rain", "I-Cause")],
        [("flood", "B-Cause"), ("heavy", "B-Effect"), ("rain", "I-Effect")],
        *([], []),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("rain\n", "line 1"),
        ('1\t"<e1>a</e1> <e2>b</e2>"\n', "line 1"),
        ('1\t"<e1>a</e1> b"\nCause-Effect(e1,e2)\n', "line 1.*<e2>"),
    ],
)
def test_a_broken_semeval_file_is_refused_with_its_line(tmp_path, text, message):
    with pytest.raises(InputError, match=f"TRAIN_FILE.TXT, {message}"):
        semeval(tmp_path, text)


def test_the_middle_of_a_chain_in_scite_is_tagged_as_a_cause_and_counted(tmp_path):
    text = "<e1>Rain</e1> brings <e2>floods</e2>, then <e3>great loss</e3>".replace("<", "&lt;")
    item = f'<item id="1" label="Cause-Effect((e1,e2),(e2,e3))"><sentence>{text}</sentence></item>'
    with zipfile.ZipFile(tmp_path / "scite.zip", "w") as archive:
        for half in ("train", "test"):
            archive.writestr(f"master/corpus/{half}-corpus.xml", f"<corpus>{item}</corpus>")
    reader = Reader(tmp_path / "scite.zip")
    [sentence] = flat(reader.scite()["test"])
    assert sentence.tags == ("B-Cause", "O", "B-Cause", "O", "O", "B-Effect", "I-Effect")
    assert noted(reader, "both") == 2


def test_a_timebank_link_runs_from_cause_to_effect_within_a_sentence(tmp_path):
    words = [("sales", 0), ("fell", 0), ("after", 0), ("storms", 0), ("Shops", 1), ("closed", 1)]
    parts = [f'<token id="{n}" sentence="{sentence}">{word}</token>' for n, (word, sentence) in enumerate(words)]
    parts += [f'<EVENT id="e{n}"><token_anchor id="{n}"/></EVENT>' for n in (1, 3, 5)]
    parts += [f'<CLINK><source id="e3"/><target id="e{n}"/></CLINK>' for n in (1, 5)]
    (tmp_path / "one.xml").write_text(f"<Document>{''.join(parts)}</Document>")
    reader = Reader(tmp_path)
    assert list(map(tagged, flat(reader.timebank()["train"]))) == [[("fell", "B-Effect"), ("storms", "B-Cause")], []]
    assert noted(reader, "across") == 1


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_conll_as_people_write_it(tmp_path, encoding):
    lines = ["-DOCSTART- O", "", "# a comment", "Dürre  i-cause", "#\tO", "New York\tB-Effect ", "", "", "#\tO"]
    (tmp_path / "own.txt").write_bytes("\r\n".join(lines).encode(encoding))
    reader = Reader(tmp_path / "own.txt")
    first, second = Sentence(("Dürre", "#", "New York"), ("B-Cause", "O", "B-Effect")), Sentence(("#",), ("O",))
    assert flat(reader.conll()["train"]) == [first, second]
    assert noted(reader, "I-") == noted(reader, "comment") == 1


def test_users_own_splits_are_kept_less_the_overlap_which_is_reported(causal, tmp_path):
    rows = list(dict.fromkeys(helpers.sentences(60)))
    shouted = Sentence(tuple(word.upper() for word in rows[50].words), rows[50].tags)
    for name, part in {"train.tsv": [*rows[:40], shouted], "dev.tsv": rows[40:50], "test.tsv": rows[50:]}.items():
        (tmp_path / name).write_text(helpers.conll(part))
    report = causal("prepare conll --from", tmp_path, "--out", tmp_path / "data").ok().output
    assert [read_split(tmp_path / "data", split) for split in SPLITS] == [rows[:40], rows[40:50], rows[50:]]
    assert " 1 0 0 1 " in " ".join(report.split())


def test_a_file_that_is_not_read_is_named(tmp_path, monkeypatch):
    for name in ("train.txt", "test_set.txt"):
        (tmp_path / name).write_text(helpers.conll(helpers.sentences(3)))
    warnings = []
    monkeypatch.setattr(readers.logger, "warning", warnings.append)
    assert Reader(tmp_path).conll()["test"] == []
    assert "test_set.txt" in warnings[0] and "--split valid" in warnings[1]


def test_one_file_is_split_alike_in_any_order(tmp_path):
    rows = list(dict.fromkeys(helpers.sentences(200)))
    splits = []
    for name, ordered in (("forward", rows), ("backward", rows[::-1])):
        (tmp_path / "all.conll").write_text(helpers.conll(ordered))
        prepare("conll", tmp_path / "all.conll", tmp_path / name)
        splits.append([set(read_split(tmp_path / name, split)) for split in SPLITS])
    assert splits[0] == splits[1] and list(map(len, splits[0])) == [160, 20, 20]


@pytest.mark.parametrize(
    ("corpus", "content", "phrases"),
    [
        ("conll", b"rain\tB-Cause\nfell\tB-PER\n", ["line 2", "B-PER"]),
        ("conll", b"#rain B-Casue\n", ["line 1", "B-Casue"]),
        ("conll", b"rain NN B-Cause\n", ["line 1"]),
        ("conll", b"D\xfcrre\tB-Cause\n", ["line 1", "--encoding"]),
        ("conll", b"", []),
        ("conll", None, []),
        ("semeval", b"", []),
        ("timebank", None, []),
    ],
)
def test_bad_input_is_refused_and_leaves_no_folder(causal, tmp_path, corpus, content, phrases):
    if content is not None:
        (tmp_path / "own.txt").write_bytes(content)
    causal("prepare", corpus, "--from", tmp_path / "own.txt", "--out", tmp_path / "data").refused("own.txt", *phrases)
    assert not (tmp_path / "data").exists()


def test_prepared_data_is_not_overwritten(causal, tagged_data):
    before = (tagged_data / "causal.json").stat().st_mtime_ns
    causal("prepare conll --from", tagged_data.parent / "all.conll", "--out", tagged_data).refused(tagged_data)
    assert (tagged_data / "causal.json").stat().st_mtime_ns == before


def test_changed_or_newer_data_is_refused(tagged_data, tmp_path):
    data = shutil.copytree(tagged_data, tmp_path / "data")
    (data / "test.jsonl").write_text("")
    with pytest.raises(InputError, match=r"test\.jsonl"):
        read_split(data, "test")
    (data / "causal.json").write_text(json.dumps({**json.loads((data / "causal.json").read_text()), "version": 2}))
    with pytest.raises(InputError, match=r"causal\.json.*version 2"):
        read_split(data, "train")


def test_words_keep_their_accents_and_punctuation_stands_alone():
    text = "\ufeffCafe\u0301's  smoke-fall,\t大雨 👩\u200d🚒!"
    expected = ["Cafe\u0301", "'", "s", "smoke", "-", "fall", ",", "大", "雨", "👩\u200d🚒", "!"]
    assert [text[start:end] for start, end in find_words(text)] == expected


@pytest.mark.parametrize("line", ["[" * 200_000, "[]", "{}"], ids=["nested", "a list", "no words"])
def test_bad_data_with_the_right_hash_is_refused(tmp_path, line):
    (tmp_path / "test.jsonl").write_text(line)
    splits = {"test": {"sha256": hashlib.sha256(line.encode()).hexdigest()}}
    DATA_FORMAT.write(tmp_path / MANIFEST_FILE, {"splits": splits})
    with pytest.raises(InputError, match=r"test\.jsonl"):
        read_split(tmp_path, "test")
