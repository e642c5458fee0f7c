"""The examples' scripts, from a download off a local server to BLEU, with a tiny model and a few updates."""

import os
import re
import subprocess
from itertools import islice
from pathlib import Path

import pytest

from adv_mask_mt.runs.folder import Run
from adv_mask_mt.scoring.scores import score
from adv_mask_mt.text.reader import read_lines
from tests.corpus import helpers
from tests.support.commands import forks

pytestmark = pytest.mark.system

EXAMPLES = Path(__file__).parents[2] / "examples"
TINY = [
    *(
        f"--{side}-{size}"
        for side in ("encoder", "decoder")
        for size in ("layers=1", "embed-dim=16", "ffn-embed-dim=16")
    ),
    *("--batch-size=16", "--max-update=5", "--save-interval-updates=2", "--log-interval=1", "--cpu"),
]


@pytest.fixture
def run_example(tmp_path):
    """Run an example's three scripts. Returns the run's folder, and the name and value of each BLEU printed."""
    environment = os.environ | {
        "PATH": f"{forks()}{os.pathsep}{os.environ['PATH']}",
        "ADV_MASK_MT_CACHE": str(tmp_path / "cache"),
        "no_proxy": "127.0.0.1",
    }

    def run(example, archives, prepare_flags, train_flags):
        def script(name, *arguments):
            command = [EXAMPLES / example / name, *arguments]
            result = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
            assert result.returncode == 0, result.stderr
            return result.stdout

        mirror = helpers.write_archives(tmp_path / "mirror", archives)
        with helpers.serve(mirror) as (address, requests):
            script("prepare.sh", "my run/data", "--from", address, *helpers.checksum_flags(mirror), *prepare_flags)
        assert sorted(requests) == sorted(f"/{name}" for name in archives)
        script("train.sh", "my run/data", "my run", *TINY, *train_flags)
        report = script("evaluate.sh", "my run/data", "my run", "--beam", "2", "--cpu")
        return tmp_path / "my run", re.findall(r"(?m)^(.*BLEU) = (\S+) .*\n  nrefs:1\|(case:\w+)\|.*(tok:\w+)", report)

    return run


def bleu(run, suffix, **options):
    hypotheses, references = (helpers.lines_of(folder / f"test.{suffix}") for folder in (run, run / "data" / "text"))
    return f"{score(hypotheses, references, **options).bleu.score:.2f}"


def updates_with(run, figure):
    return [update for update, value in Run(run).history().curve("train_inner", figure) if value]


def assert_pretrained_and_then_translated(run):
    """Two updates of MLM alone and three of translation, all against a policy that learns."""
    assert updates_with(run, "nll_loss") == [3, 4, 5]
    for figure in ("mask_rate", "mlm_loss", "reward"):
        assert updates_with(run, figure) == [1, 2, 3, 4, 5], figure


def first_pairs(prefix, count):
    return list(islice(zip(*(read_lines(Path(f"{prefix}.{lang}")) for lang in ("de", "en")), strict=True), count))


def first_lines(path, count):
    return helpers.text(islice(read_lines(path), count))


def test_iwslt14_baseline_in_the_other_direction_on_synthetic_text(run_example):
    members = helpers.iwslt14_members(helpers.synthetic_pairs(100), helpers.synthetic_pairs(5, seed=1))
    run, scores = run_example("iwslt14", {"de-en.tgz": members}, ["-s", "en"], ["--recipe", "iwslt14-plain"])
    assert scores == [
        ("BLEU", bleu(run, "tok.de", tokenize="none"), "case:mixed", "tok:none"),
        ("BLEU", bleu(run, "de", lowercase=True), "case:lc", "tok:13a"),
    ]
    assert updates_with(run, "nll_loss") == [1, 2, 3, 4, 5]
    assert updates_with(run, "mlm_loss") == updates_with(run, "mask_rate") == []


def test_iwslt14_on_samples_of_the_real_files(run_example, public_data):
    members = {f"de-en/{path.name}": first_lines(path, 12) for path in public_data.glob("iwslt14/orig/*.xml")}
    for path in public_data.glob("iwslt14/iwslt16_tags_sample/*"):
        members[f"de-en/train.tags.de-en{path.suffix}"] = path.read_bytes()
    run, scores = run_example("iwslt14", {"de-en.tgz": members}, [], ["--pretrain-updates=2"])
    assert [value for _, value, *_ in scores] == [bleu(run, "tok.en", tokenize="none"), bleu(run, "en", lowercase=True)]
    assert_pretrained_and_then_translated(run)


def test_wmt14_on_samples_of_the_real_files(run_example, public_data):
    wmt14 = public_data / "wmt14"
    archives = helpers.wmt14_archives(
        first_pairs(wmt14 / "europarl20k", 150), first_pairs(wmt14 / "newstest2013", 8), []
    )
    archives["test-full.tgz"] = {f"test-full/{path.name}": first_lines(path, 10) for path in wmt14.glob("*.sgm")}
    run, scores = run_example("wmt14", archives, [], ["--pretrain-updates=2"])
    assert scores == [
        ("BLEU", bleu(run, "tok.de", tokenize="none"), "case:mixed", "tok:none"),
        ("compound-split BLEU", bleu(run, "tok.de", tokenize="none", compound_split=True), "case:mixed", "tok:none"),
        ("BLEU", bleu(run, "de"), "case:mixed", "tok:13a"),
    ]
    assert_pretrained_and_then_translated(run)
