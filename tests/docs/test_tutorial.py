"""The commands of docs/tutorial.md in small form, and the links of the whole manual."""

import gzip
import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest
import sacrebleu

from adv_mask_mt.corpus.named import NAMED_CORPORA
from tests.support.commands import BRIEFLY_TIMED, forks

ROOT = Path(__file__).parents[2]
PAGES = [
    *ROOT.glob("*.md"),
    *(page for top in ("docs", "examples") for page in (ROOT / top).rglob("*.md")),
]
FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)

PAIRS, HELD_OUT, UPDATES = 300, 6, 30
SMALL_FORM = {
    "head -n 10000": f"head -n {PAIRS}",
    "--hours 0.1": f"--max-update {UPDATES} --warmup-updates 5 --max-tokens 256 --log-interval 1",
}
# A terminal sends Ctrl-C to the whole group: to `train` and to its trainer.
IN_ITS_OWN_GROUP = f"""
import os, pathlib, runpy
os.setsid()
pathlib.Path("group").write_text(str(os.getpid()))
runpy.run_path({str(BRIEFLY_TIMED)!r})
"""


def small_blocks():
    """The page's code blocks, in order, with fewer pairs and updates."""
    page = (ROOT / "docs" / "tutorial.md").read_text(encoding="utf-8")
    for full, small in SMALL_FORM.items():
        assert full in page
        page = page.replace(full, small)
    return [code for _, code in FENCE.findall(page)]


def lines_of(path):
    return Path(path).read_text(encoding="utf-8").splitlines()


def fetch(script, raw):
    """Run the download step with a `curl` that reads shortened local files. Return the addresses that it asked for."""
    for path in raw.glob("*.gz"):
        lines = gzip.decompress(path.read_bytes()).splitlines(keepends=True)
        Path(path.name).write_bytes(gzip.compress(b"".join(lines[: 2 * PAIRS if "train" in path.name else HELD_OUT])))
    curl = 'curl() { echo "$2" >> addresses; cat "${2##*/}"; }'
    subprocess.run(["bash", "-euo", "pipefail", "-c", f"{curl}\n{script}"], check=True)
    return lines_of("addresses")


def call(script, capfd):
    """Run `adv-mask-mt` commands in this process, so that fairseq is imported once. Return the last one's output."""
    from adv_mask_mt.cli.main import main

    for line in script.splitlines():
        command, _, redirected = line.partition(" > ")
        program, *arguments = shlex.split(command)
        capfd.readouterr()
        assert (program, main(arguments)) == ("adv-mask-mt", 0)
        output = capfd.readouterr().out
        if redirected:
            Path(redirected).write_text(output, encoding="utf-8")
    return output


def interrupt(script):
    """Start training, and press Ctrl-C after its first update. Return the exit status."""
    metrics, deadline = Path("run/metrics.jsonl"), time.monotonic() + 300
    program, *arguments = shlex.split(script)
    assert program == "adv-mask-mt"
    command = [forks() / "python", "-c", IN_ITS_OWN_GROUP, *arguments]
    with subprocess.Popen(command) as process:
        while process.poll() is None:
            if time.monotonic() > deadline or (metrics.exists() and "train_inner" in metrics.read_text()):
                os.killpg(int(Path("group").read_text()), signal.SIGINT)
                break
            time.sleep(0.02)
    return process.returncode


def updates(kind):
    return [entry["update"] for entry in map(json.loads, lines_of("run/metrics.jsonl")) if entry["kind"] == kind]


@pytest.mark.system
@pytest.mark.usefixtures("forked_trainer")
def test_the_tutorial_leads_from_raw_text_to_an_exported_translator(public_data, tmp_path, monkeypatch, capfd):
    download, prepare, train, resume, translate_and_score, export, python = small_blocks()
    monkeypatch.chdir(tmp_path)

    addresses = fetch(download, public_data / "multi30k" / "raw")
    assert set(addresses) == {each.url for each in NAMED_CORPORA["multi30k"].downloads if "/task1/raw/" in each.url}

    call(prepare, capfd)
    splits = json.loads(Path("data/manifest.json").read_text())["splits"]
    assert [splits[name]["kept"] for name in ("train", "valid", "test")] == [PAIRS, HELD_OUT, HELD_OUT]

    assert interrupt(train) == 130
    stopped_at = updates("train_inner")[-1]
    assert 0 < stopped_at < UPDATES
    call(resume, capfd)
    assert updates("start") == [0, stopped_at]
    assert updates("train_inner") == list(range(1, UPDATES + 1))

    printed = call(translate_and_score, capfd)
    hypotheses, references = lines_of("test.hyp"), lines_of("test.en")
    assert len(hypotheses) == len(references) == HELD_OUT
    for expected in (sacrebleu.corpus_bleu(hypotheses, [references]), sacrebleu.corpus_chrf(hypotheses, [references])):
        assert expected.score > 0
        assert re.search(rf"{expected.name}\S* = {expected.score:.2f}\b", printed), printed

    call(export, capfd)
    for folder in ("run", "data"):
        shutil.rmtree(folder)
    names = {}
    exec(python, names)
    assert [bool(line) for line in capfd.readouterr().out.splitlines()] == [True, True]
    assert names["translator"].translate(lines_of("test.de")) == hypotheses


def prose(page):
    return FENCE.sub("", page.read_text(encoding="utf-8"))


def anchors(page):
    """The anchors that GitHub gives to the page's headings."""
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", sorted(PAGES), ids=lambda page: str(page.relative_to(ROOT)))
def test_every_relative_link_and_anchor_resolves(page):
    broken = []
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", prose(page)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert not broken
