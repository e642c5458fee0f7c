"""The named corpora. Every command here has --from, so none reaches the network."""

import gzip
import tarfile
import zipfile

import pytest

from adv_mask_mt.text.codec import Codec
from adv_mask_mt.text.reader import MAX_LINE_BYTES
from tests.corpus import helpers
from tests.corpus.helpers import contents, figures, lines_of, stored_pieces, synthetic_pairs, text, write_tar

TRAIN, VALID, TEST = synthetic_pairs(50), synthetic_pairs(4, seed=1), synthetic_pairs(10, seed=2)
IWSLT14 = helpers.iwslt14_members(TRAIN, TEST)


@pytest.fixture
def mirror(tmp_path):
    return helpers.write_archives(tmp_path / "mirror", {"de-en.tgz": IWSLT14})


def test_iwslt14_drops_tags_filters_pairs_and_validates_on_every_23rd(prepare, tmp_path):
    unfit = [("a b c d", "a b"), ("a " * 176, "a " * 176), ("", "a")]
    members = helpers.iwslt14_members([*TRAIN[:5], *unfit, *TRAIN[5:], ("a b c", "a b")], [*TEST, unfit[0]])
    data = prepare("iwslt14", "--from", write_tar(tmp_path / "talks.tgz", members)).data
    dropped = {
        "empty": 1,
        "too_long": 1,
        "length_ratio": 1,
        "copied": 0,
        "held_out": 2,
        "shares_held_out": 0,
        "leaked": 0,
    }
    assert (figures(data)["train"]["dropped"], figures(data)["train"]["kept"]) == (dropped, 49)
    assert lines_of(data / "text/valid.de") == [TRAIN[22][0], TRAIN[45][0]]
    assert lines_of(data / "text/test.en") == [*(en for _, en in TEST), "a b"]
    assert Codec.load(data).decode_target(stored_pieces(data, "train", "en")[0]) == TRAIN[0][1].lower()


def test_published_leaks_stay_unless_they_are_to_be_dropped(prepare, tmp_path):
    archive = write_tar(tmp_path / "talks.tgz", helpers.iwslt14_members(TRAIN, [*TEST, TRAIN[3]]))
    kept, dropped = (prepare("iwslt14", "--from", archive, *flags) for flags in ([], ["--drop-leaked"]))
    assert [figures(each.data)["test"]["in_training"]["pair"] for each in (kept, dropped)] == [1, 0]
    assert "--drop-leaked" in kept.messages
    assert "drop-leaked" not in dropped.messages


def test_talks_that_have_slipped_out_of_line_are_refused(prepare, tmp_path):
    name = "de-en/train.tags.de-en.en"
    members = IWSLT14 | {name: b"extra\n" + IWSLT14[name]}
    result = prepare("iwslt14", "--from", write_tar(tmp_path / "talks.tgz", members), refused=True)
    assert "line 1:" in result.messages


@pytest.mark.parametrize("direction", [["-s", "en"], ["-t", "de"]])
def test_the_other_direction_swaps_the_sides(prepare, mirror, direction):
    forward, backward = (prepare("iwslt14", "--from", mirror, *flags).data for flags in ([], direction))
    assert Codec.load(backward).source_lang == "en"
    assert (backward / "train.en-de.de.bin").read_bytes() == (forward / "train.de-en.de.bin").read_bytes()


@pytest.mark.parametrize("source", ["en", "de"])
def test_wmt14_keeps_case_splits_hyphens_and_filters_only_training(prepare, tmp_path, source):
    odd = ("„Eis-Tee“ & Co\u200b!", "Tea")
    folder = helpers.write_archives(tmp_path / "wmt", helpers.wmt14_archives([*TRAIN, odd], [*VALID, odd], [odd]))
    data = prepare("wmt14", "--from", folder, "-s", source).data
    assert [split["kept"] for split in figures(data).values()] == [50, 5, 1]
    assert lines_of(data / "text/test.de") == [odd[0]]
    assert lines_of(data / "text/test.tok.de") == ["&quot; Eis @-@ Tee &quot; &amp; Co !"]


def test_multi30k_trains_on_its_makers_tokenisation_unless_another_tokeniser_is_given(prepare, prepare_own, tmp_path):
    for split in ("train", "val", "test_2016_flickr"):
        for lang in ("de", "en"):
            (tmp_path / f"{split}.{lang}.gz").write_bytes(gzip.compress(b"Raw, text\n"))
            (tmp_path / f"{split}.lc.norm.tok.{lang}").write_bytes(b"their words\n")
    own = prepare_own(helpers.INPUTS / "clean").data
    for flags, expected in (([], "their words"), (["--tokenizer-from", own], "Raw, text")):
        data = prepare("multi30k", "--from", tmp_path, *flags).data
        assert Codec.load(data).decode_target(stored_pieces(data, "train", "de")[0]) == expected
        assert lines_of(data / "text/test.de") == ["Raw, text"]


def test_own_text_for_fine_tuning_gets_the_run_s_pre_tokeniser(prepare, prepare_own, mirror):
    data = prepare_own(helpers.INPUTS / "clean", "--tokenizer-from", prepare("iwslt14", "--from", mirror).data).data
    assert lines_of(data / "text/test.tok.en")[0] == "the baker opens her shop early ."


def test_a_download_an_archive_and_a_folder_give_the_same(prepare, mirror, tmp_path):
    with zipfile.ZipFile(tmp_path / "talks.zip", "w") as archive:
        for name, content in IWSLT14.items():
            archive.writestr(f"top/{name}", content)
        archive.extractall(tmp_path / "unpacked")
    with helpers.serve(mirror) as (address, _):
        expected = contents(prepare("iwslt14", "--from", address, *helpers.checksum_flags(mirror)).data)
    for place in (mirror, mirror / "de-en.tgz", tmp_path / "talks.zip", tmp_path / "unpacked"):
        assert contents(prepare("iwslt14", "--from", place).data) == expected


def test_a_download_is_cached_and_fetched_again_if_damaged(prepare, mirror, tmp_path):
    with helpers.serve(mirror) as (address, requests):
        command = ("iwslt14", "--from", address, *helpers.checksum_flags(mirror))
        prepare(*command)
        prepare(*command)
        assert requests == ["/de-en.tgz"]
        [cached] = (tmp_path / "cache" / "iwslt14").iterdir()
        cached.write_bytes(b"damaged")
        prepare(*command)
        assert len(requests) == 2


def test_a_download_with_the_wrong_checksum_is_refused_and_not_kept(prepare, mirror, tmp_path):
    with helpers.serve(mirror) as (address, _):
        message = prepare("iwslt14", "--from", address, refused=True).messages
    assert f"{address}/de-en.tgz:" in message
    assert "sha256:2c0e4d19" in message
    assert "--checksum de-en.tgz=" in message
    assert contents(tmp_path / "cache") == {}


def test_a_failed_download_names_the_address_and_the_way_out(prepare, mirror):
    with helpers.serve(mirror) as (address, _):
        message = prepare("iwslt14", "--from", f"{address}/gone", refused=True).messages
    assert f"{address}/gone/de-en.tgz:" in message
    assert "--from" in message


def test_a_local_archive_that_differs_warns_unless_the_user_gave_its_checksum(prepare, mirror):
    assert str(mirror / "de-en.tgz") in prepare("iwslt14", "--from", mirror).messages
    wrong = prepare("iwslt14", "--from", mirror, "--checksum", f"de-en.tgz=sha256:{'0' * 64}", refused=True)
    assert str(mirror / "de-en.tgz") in wrong.messages


@pytest.mark.parametrize(
    ("name", "kind", "link"),
    [
        ("../escaped", tarfile.REGTYPE, ""),
        ("de-en/../../escaped", tarfile.REGTYPE, ""),
        ("TMP/escaped", tarfile.REGTYPE, ""),
        ("de-en/link", tarfile.SYMTYPE, "../../escaped"),
        ("de-en/link", tarfile.LNKTYPE, "TMP/escaped"),
    ],
)
def test_a_member_that_points_outside_is_refused(prepare, tmp_path, name, kind, link):
    member = tarfile.TarInfo(name.replace("TMP", str(tmp_path)))
    member.type, member.linkname = kind, link.replace("TMP", str(tmp_path))
    with tarfile.open(tmp_path / "talks.tar", "w") as tar:
        tar.addfile(member)
    message = prepare("iwslt14", "--from", tmp_path / "talks.tar", refused=True).messages
    assert "talks.tar:" in message and member.name in message
    assert not list(tmp_path.rglob("escaped"))


def test_a_huge_line_in_an_archive_is_refused_by_member_and_line(prepare, tmp_path):
    members = IWSLT14 | {"de-en/train.tags.de-en.de": text(["a", "a" * 2 * MAX_LINE_BYTES])}
    result = prepare("iwslt14", "--from", write_tar(tmp_path / "talks.tgz", members), refused=True)
    assert "talks.tgz: de-en/train.tags.de-en.de, line 2:" in result.messages
    assert f"{MAX_LINE_BYTES:,}" in result.messages


@pytest.mark.parametrize("share", [0, 0.1, 0.5, 0.9])
def test_a_truncated_archive_is_refused(prepare, mirror, share):
    archive = mirror / "de-en.tgz"
    archive.write_bytes(archive.read_bytes()[: int(share * archive.stat().st_size)])
    assert f"{archive}:" in prepare("iwslt14", "--from", archive, refused=True).messages


def test_a_missing_file_is_named_with_its_address(prepare, mirror):
    message = prepare("wmt14", "--from", mirror, refused=True).messages
    assert "training/europarl-v7.de-en.de" in message
    assert "training-parallel-europarl-v7.tgz" in message


def test_the_iwslt14_test_set_equals_the_standard_one_byte_for_byte(prepare, public_data, tmp_path):
    iwslt14 = public_data / "iwslt14"
    members = {f"de-en/{path.name}": path.read_bytes() for path in (iwslt14 / "orig").iterdir()}
    for lang in ("de", "en"):
        sample = iwslt14 / f"iwslt16_tags_sample/train.tags.en-de.{lang}"
        members[f"de-en/train.tags.de-en.{lang}"] = sample.read_bytes()
    archive = write_tar(tmp_path / "talks.tgz", members)
    data = prepare("iwslt14", "--from", archive, "--tokenizer-from", iwslt14 / "bpe/bpe.codes").data
    assert figures(data)["train"]["read"] == 194
    for lang in ("de", "en"):
        assert (data / f"text/test.tok.{lang}").read_bytes() == (iwslt14 / f"tok/test.{lang}").read_bytes()
        pieces = map(Codec.load(data).subwords.split, lines_of(data / f"text/test.tok.{lang}"))
        assert text(map(" ".join, pieces)) == (iwslt14 / f"bpe/test.{lang}").read_bytes()


def test_the_wmt14_test_set_has_3003_pairs(prepare, public_data, tmp_path):
    archives = helpers.wmt14_archives(TRAIN, VALID, TEST)
    archives["test-full.tgz"] = {
        f"test-full/{path.name}": path.read_bytes() for path in public_data.glob("wmt14/*.sgm")
    }
    data = prepare("wmt14", "--from", helpers.write_archives(tmp_path / "wmt", archives)).data
    assert figures(data)["test"]["kept"] == len(lines_of(data / "text/test.de")) == 3003
    assert lines_of(data / "text/test.en")[0] == lines_of(public_data / "wmt14/newstest2014.en")[0]


def test_multi30k_has_its_published_sizes_and_checksums(prepare, public_data):
    result = prepare("multi30k", "--from", public_data / "multi30k")
    assert result.messages == ""
    assert [split["kept"] for split in figures(result.data).values()] == [29_000, 1014, 1000]
    published = public_data / "multi30k/tok/test_2016_flickr.lc.norm.tok.de"
    assert (result.data / "text/test.tok.de").read_bytes() == published.read_bytes()
