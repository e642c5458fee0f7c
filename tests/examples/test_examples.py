"""The examples' scripts, from a download off a local server to BLEU, with a tiny model and a few updates."""

import os
import re
import subprocess
from itertools import islice
from pathlib import Path

import pytest

from adv_mask_mt.corpus.databin import DataBin
from adv_mask_mt.evaluation.scores import score
from adv_mask_mt.runs.folder import Run
from adv_mask_mt.text.reader import read_lines
from tests.corpus import helpers
from tests.recipes.helpers import expanded
from tests.support.commands import forks
from tests.training.models.bert.helpers import write_bert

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
TINY_CONVS2S = [
    *(f"--{side}-layers=[(16, 3)]" for side in ("encoder", "decoder")),
    *(f"--{name}-embed-dim=16" for name in ("encoder", "decoder", "decoder-out")),
    *("--max-update=2", "--cpu"),
]
ROWS = ["convs2s", "transformer", "weighted", "evolved", "bert-fused", "amt"]
DATA = "my run/data"


@pytest.fixture
def prepare(tmp_path):
    """Prepares an example's data. Returns a function that runs one of its scripts, and returns what that printed."""
    environment = os.environ | {
        "PATH": f"{forks()}{os.pathsep}{os.environ['PATH']}",
        "ADV_MASK_MT_CACHE": str(tmp_path / "cache"),
        "no_proxy": "127.0.0.1",
    }

    def prepare(example, archives, *flags):
        def script(name, *arguments):
            command = [EXAMPLES / example / name, DATA, *arguments]
            result = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
            assert result.returncode == 0, result.stderr
            return result.stdout

        mirror = helpers.write_archives(tmp_path / "mirror", archives)
        with helpers.serve(mirror) as (address, requests):
            script("prepare.sh", "--from", address, *helpers.checksum_flags(mirror), *flags)
        assert sorted(requests) == sorted(f"/{name}" for name in archives)
        return script

    return prepare


def scores_in(report):
    """The name, the value, the case and the tokeniser of each BLEU that evaluate.sh printed."""
    return re.findall(r"(?m)^(.*BLEU) = (\S+) .*\n  nrefs:1\|(case:\w+)\|.*(tok:\w+)", report)


def bleu(run, suffix, **options):
    hypotheses, references = (helpers.lines_of(folder / f"test.{suffix}") for folder in (run, run.parent / "data/text"))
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


def test_every_row_of_iwslt14_in_the_other_direction_on_synthetic_text(prepare, tmp_path):
    members = helpers.iwslt14_members(helpers.synthetic_pairs(100), helpers.synthetic_pairs(2, seed=1))
    script, out = prepare("iwslt14", {"de-en.tgz": members}, "-s", "en"), tmp_path / "my run"
    script("table.sh", out, "convs2s", *TINY_CONVS2S)
    table = script("table.sh", out, *ROWS[1:], "--bert", write_bert(tmp_path / "bert"), *TINY, "--pretrain-updates=0")
    assert table == (out / "table.md").read_text()
    assert table.splitlines()[2:] == [
        f"| {row} | {bleu(out / row, 'tok.de', tokenize='none')} | {bleu(out / row, 'de', lowercase=True)} |"
        for row in ROWS
    ]
    assert [line[2:] for line in scores_in((out / "transformer/scores.txt").read_text())] == [
        ("case:mixed", "tok:none"),
        ("case:lc", "tok:13a"),
    ]
    archs = [Run(out / row).settings().flags["arch"][0].removesuffix("_iwslt_de_en") for row in ROWS]
    assert archs[:4] == ["fconv", "transformer", "weighted_transformer", "evolved_transformer"]
    assert archs[4:] == ["bert_fused_transformer", "transformer"]
    assert [row for row in ROWS if updates_with(out / row, "mask_rate")] == ["amt"]
    assert f"Loaded checkpoint {out}/transformer/" in Run(out / "bert-fused").log.read_text()


@pytest.mark.parametrize("corpus", ["iwslt14", "wmt14"])
def test_at_full_size_the_rivals_have_the_budget_of_the_baseline(corpus):
    baseline = vars(expanded(f"{corpus}-plain"))
    budget = ["max_update", "batch_size", "optimizer", "lr", "warmup_updates"]
    size = [
        name for name in baseline if re.fullmatch(r"(en|de)coder.*_(layers|embed_dim|heads|normalize_before)", name)
    ]
    for recipe in (EXAMPLES / corpus / "recipes").iterdir():
        args, same = vars(expanded(str(recipe))), budget if recipe.stem in ("convs2s", "evolved") else budget + size
        assert {name: args[name] for name in same} == {name: baseline[name] for name in same}


def test_an_unknown_row_is_refused_before_any_is_trained(tmp_path):
    command = [EXAMPLES / "wmt14/table.sh", tmp_path, tmp_path / "out", "amt", "evolve"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 2 and "evolve" in result.stderr.split() and not (tmp_path / "out").exists()


def test_iwslt14_on_samples_of_the_real_files(prepare, public_data, tmp_path):
    members = {f"de-en/{path.name}": first_lines(path, 12) for path in public_data.glob("iwslt14/orig/*.xml")}
    for path in public_data.glob("iwslt14/iwslt16_tags_sample/*"):
        members[f"de-en/train.tags.de-en{path.suffix}"] = path.read_bytes()
    script, run = prepare("iwslt14", {"de-en.tgz": members}), tmp_path / "my run/amt"
    script("train.sh", run, *TINY, "--pretrain-updates=2")
    scores = scores_in(script("evaluate.sh", run, "--beam", "2", "--cpu"))
    assert [value for _, value, *_ in scores] == [bleu(run, "tok.en", tokenize="none"), bleu(run, "en", lowercase=True)]
    assert_pretrained_and_then_translated(run)


def test_wmt14_on_samples_of_the_real_files(prepare, public_data, tmp_path):
    wmt14 = public_data / "wmt14"
    archives = helpers.wmt14_archives(
        first_pairs(wmt14 / "europarl20k", 150), first_pairs(wmt14 / "newstest2013", 8), []
    )
    archives["test-full.tgz"] = {f"test-full/{path.name}": first_lines(path, 10) for path in wmt14.glob("*.sgm")}
    table = prepare("wmt14", archives)("table.sh", "my run", "amt", *TINY, "--pretrain-updates=2")
    run = tmp_path / "my run/amt"
    scores = scores_in((run / "scores.txt").read_text())
    assert table.splitlines()[2:] == [f"| amt | {scores[1][1]} | {scores[2][1]} |"]
    assert scores == [
        ("BLEU", bleu(run, "tok.de", tokenize="none"), "case:mixed", "tok:none"),
        ("compound-split BLEU", bleu(run, "tok.de", tokenize="none", compound_split=True), "case:mixed", "tok:none"),
        ("BLEU", bleu(run, "de"), "case:mixed", "tok:13a"),
    ]
    assert_pretrained_and_then_translated(run)


def test_the_rows_that_only_wmt14_has_pretrain_on_the_pairs_own_sides(prepare, tmp_path):
    archives = helpers.wmt14_archives(*(helpers.synthetic_pairs(count, seed=count) for count in (100, 3, 2)))
    out, rows = tmp_path / "my run", ["bert-lm", "mask-predict", "mass"]
    table = prepare("wmt14", archives)("table.sh", out, *rows, *TINY, "--pretrain-updates", "3")
    assert table.splitlines()[2:] == [
        f"| {row} | {bleu(out / row, 'tok.de', tokenize='none', compound_split=True)} | {bleu(out / row, 'de')} |"
        for row in rows
    ]
    assert Run(out / "mask-predict").settings().flags["arch"] == ["cmlm_transformer"]
    for row, figure in (("bert-lm", "lm_loss"), ("mass", "mass_loss")):
        assert updates_with(out / row / "stages/pretrain", figure) == [1, 2, 3]
        assert updates_with(out / row, "nll_loss") == [1, 2, 3, 4, 5] and not updates_with(out / row, "mask_rate")
        assert f"Loaded checkpoint {out}/{row}/stages/pretrain/" in Run(out / row).log.read_text()


def run_script(example, *arguments):
    """Train a tiny model with an example's one script, and return what that printed."""
    command = [EXAMPLES / example / "run.sh", *arguments, "--recipe=fast", *TINY]
    environment = os.environ | {"PATH": f"{forks()}{os.pathsep}{os.environ['PATH']}"}
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout


def assert_scored(printed, hypotheses, references, sources, **options):
    scores = score(*map(helpers.lines_of, (hypotheses, references)), sources=helpers.lines_of(sources), **options)
    assert str(scores) in printed and f"{scores.copied.chrf.score:.2f}" in printed


def test_chren_on_samples_of_the_real_files(public_data, tmp_path):
    counts = {"train": 11_639, "dev": 1000, "test": 1000, "out_dev": 256, "out_test": 256}
    for path in (public_data / "chren").glob("*.xz"):
        lines = list(read_lines(path))
        assert len(lines) == counts.get(path.name.split(".")[0], len(lines))
        (tmp_path / path.stem).write_bytes(first_lines(path, 60 if "train" in path.name else 3))
    out = tmp_path / "my run"
    printed = run_script("chren", tmp_path, tmp_path / "mono.en", "chr", "en", out)
    for name in ("test", "out_test"):
        assert_scored(printed, out / f"{name}.en", tmp_path / f"{name}.en", tmp_path / f"{name}.chr")


def test_nllb_seed_on_samples_of_the_real_files(public_data, tmp_path):
    files = {(split, lang): tmp_path / f"{lang} {split}" for split in ("train", "test") for lang in ("en", "fur")}
    for (split, lang), path in files.items():
        path.write_bytes(first_lines(public_data / f"nllb_seed/{split}.{lang}.xz", 65 if split == "train" else 3))
    out, seed = tmp_path / "my run", helpers.lines_of(files["train", "fur"])
    printed = run_script("nllb-seed", "en", "fur", *files.values(), out)
    assert helpers.lines_of(out / "data/text/valid.fur") == [seed[29], seed[59]]
    assert DataBin(out / "data").count_pairs()["train"] == 63
    assert_scored(printed, out / "flores.fur", files["test", "fur"], files["test", "en"], chrf_word_order=2)


def test_iwslt15_on_samples_of_the_real_files(public_data, tmp_path):
    for path in (public_data / "iwslt15_envi").glob("*.xz"):
        (tmp_path / path.stem).write_bytes(first_lines(path, 60 if "train" in path.name else 3))
    out = tmp_path / "my run"
    printed = run_script("iwslt15", tmp_path, "en", "vi", out, "tst2013")
    assert helpers.lines_of(out / "data/text/valid.vi") == helpers.lines_of(tmp_path / "tst2012.vi")
    assert_scored(printed, out / "tst2013.vi", tmp_path / "tst2013.vi", tmp_path / "tst2013.en", tokenize="none")
