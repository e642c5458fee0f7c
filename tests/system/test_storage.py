"""Failed writes name their file and leave nothing half-written. Hostile stored files get one message."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from adv_mask_mt.cli import demo
from adv_mask_mt.cli.main import main
from adv_mask_mt.corpus import shards
from adv_mask_mt.corpus.databin import DataBin
from adv_mask_mt.errors import InputError
from adv_mask_mt.runs.folder import Run, Settings
from adv_mask_mt.system.formats import Format
from adv_mask_mt.system.storage import WriteError, atomic_file, new_folder, writing
from tests.corpus.helpers import INPUTS, synthetic_pairs, write_pairs
from tests.support.files import file_size_limit, files_in


def test_a_failed_write_names_the_file_and_keeps_its_old_content(tmp_path):
    path = tmp_path / "report.html"
    path.write_text("old")
    with pytest.raises(WriteError) as failure, file_size_limit(10), writing("a log"), atomic_file(path) as file:
        file.write(b"x" * 100)
    assert str(failure.value) == f"could not write {path}: File too large"
    assert (files_in(tmp_path), path.read_text()) == (["report.html"], "old")


def test_a_file_in_an_unfinished_folder_is_reported_as_that_folder(tmp_path):
    with pytest.raises(WriteError) as failure, file_size_limit(10), new_folder(tmp_path / "a" / "out") as folder:
        Format("export", 1).write(folder / "export.json", {})
    assert failure.value.filename == str(tmp_path / "a" / "out")
    assert not any(tmp_path.iterdir())


def test_a_missing_input_is_not_called_a_failed_write(tmp_path):
    with pytest.raises(FileNotFoundError, match="absent"), new_folder(tmp_path / "out"):
        (tmp_path / "absent").read_bytes()


@pytest.mark.parametrize("shard_pairs", [4000, 50], ids=["in one process", "in workers"])
def test_prepare_names_its_folder(tmp_path, capsys, monkeypatch, shard_pairs):
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    monkeypatch.setattr(shards, "SHARD_PAIRS", shard_pairs)
    text, out = write_pairs(tmp_path / "text", synthetic_pairs(200)), tmp_path / "out"
    with file_size_limit(1000):
        status = main(["prepare", "-s", "de", "-t", "en", f"--train={text}", "--valid-size=5", f"--out={out}"])
    assert status == 2
    assert capsys.readouterr().err == f"adv-mask-mt prepare: error: could not write {out}: File too large\n"
    assert files_in(tmp_path) == ["text.de", "text.en"]


def test_the_demo_names_its_file(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(demo, "SIZES", {"train": 100})
    with file_size_limit(1000):
        assert main(["demo", "--out", str(tmp_path)]) == 2
    assert f"could not write {tmp_path / 'synthetic' / 'train.de'}: " in capsys.readouterr().err
    assert files_in(tmp_path) == []


def test_a_run_has_a_whole_vocabulary_or_none(tmp_path):
    data, run = tmp_path / "data", Run(tmp_path / "run")
    data.mkdir()
    (data / "dict.de.txt").write_text("".join(f"a{number} 1\n" for number in range(1000)))
    with pytest.raises(WriteError, match="run/vocabulary: File too large"), file_size_limit(1000):
        run.begin(DataBin(data), Settings("demo", {}))
    assert files_in(run.folder) == ["metrics.jsonl", "run.json"]
    run.begin(DataBin(data), Settings("demo", {}))
    assert files_in(run.folder) == ["dict.de.txt", "metrics.jsonl", "run.json"]


@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_standard_output_that_fits_only_in_part_is_named(tmp_path, unbuffered):
    clean = INPUTS / "clean.de"
    command = [sys.executable, "-B", "-m", "adv_mask_mt", "score", "--hyp", clean, "--ref", clean]
    environment = os.environ | {"PYTHONUNBUFFERED": unbuffered}
    with (tmp_path / "scores").open("wb") as file, file_size_limit(20):
        done = subprocess.run(command, stdout=file, stderr=subprocess.PIPE, text=True, env=environment)
    assert done.returncode == 2
    assert done.stderr == "adv-mask-mt score: error: could not write standard output: File too large\n"


@pytest.mark.parametrize("depth", [40, 200_000])
def test_deeply_nested_json_is_refused(tmp_path, depth):
    path = tmp_path / "run.json"
    path.write_text('{"format": "adv_mask_mt.run", "version": 1, "flags": ' + "[" * depth + "]" * depth + "}")
    with pytest.raises(InputError, match=r"run\.json: damaged, nested deeper than the limit of 32"):
        Format("run", 1).read(path, dict)


def test_endless_json_is_refused():
    with pytest.raises(InputError, match="larger than the limit of 16,777,216 bytes"):
        Format("run", 1).read(Path("/dev/zero"), dict)
