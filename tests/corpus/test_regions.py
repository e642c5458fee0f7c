"""Language tags with a region, whose hyphen fairseq would take for the one between the two languages."""

import json

import pytest

import adv_mask_mt
from adv_mask_mt.text.codec import moses
from tests.corpus.helpers import INPUTS, lines_of, stored_text
from tests.support.commands import forked

REGION = INPUTS / "tables" / "region"
FLAGS = ("-s", "de-CH", "-t", "en-GB", "--train", REGION, "--valid", REGION, "--no-drop-leaked")


def test_moses_follows_the_base_language():
    assert moses("wmt14", "fr-CA").words("l'eau") == moses("wmt14", "fr").words("l'eau") == "l&apos; eau"


def test_the_tags_name_the_files(prepare):
    data = prepare(*FLAGS).data
    assert (data / "train.de-CH-en-GB.de-CH.bin").exists()
    assert [en for _, en in stored_text(data, "train")] == lines_of(REGION.with_suffix(".en-GB"))


@pytest.mark.system
def test_the_tags_last_through_training_and_export(prepare, tmp_path):
    run, export = tmp_path / "run", tmp_path / "export"
    forked("adv-mask-mt", "train", prepare(*FLAGS).data, "--recipe demo --cpu --max-update 1 --out", run).ok()
    forked("adv-mask-mt", "export", run, "--out", export).ok()
    assert json.loads((export / "export.json").read_text())["languages"] == ["de-CH", "en-GB"]
    from_run, from_export = (adv_mask_mt.load(model, beam=1).translate(["Der Zug."]) for model in (run, export))
    assert from_run == from_export
