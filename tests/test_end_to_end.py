"""From a wheel, outside the checkout: the demo, and all that users do with the run that it leaves."""

import json
import re
import shutil
import signal
import subprocess
import sys
import venv
from pathlib import Path

import pytest

import adv_mask_mt
from adv_mask_mt.compat.stack import load_data_only
from adv_mask_mt.errors import InputError
from adv_mask_mt.evaluation.scores import score
from adv_mask_mt.model.folder import ModelFolder
from tests.support.commands import BIN, MODEL, PLUGIN, ROOT, TRAINING, forked, forks, python, run

pytestmark = pytest.mark.system

INPUTS = ROOT / "tests" / "fixtures" / "inputs"
SOURCE, TARGET = "Den kleinen Hund hat die Katze gesehen.", "The cat has seen the small dog."
ALONE = {"PYTHONPATH": ""}  # or a checkout on that path would run in place of the wheel


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The bin folder of an environment that has our wheel, and borrows only the dependencies from this one."""
    folder = tmp_path_factory.mktemp("installed")
    shutil.copytree(ROOT / "adv_mask_mt", folder / "source" / "adv_mask_mt")
    for name in ("pyproject.toml", "setup.py", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, folder / "source")
    run("python", "-m pip wheel --no-deps --no-build-isolation --wheel-dir", folder, folder / "source").ok()
    venv.create(folder / "env", symlinks=True)
    interpreter = folder / "env" / "bin" / "python"
    run("python", "-m pip --python", interpreter, "install --no-deps --no-index", *folder.glob("*.whl")).ok()
    (packages,) = folder.glob("env/lib/*/site-packages")
    (packages / "dependencies.pth").write_text("\n".join(path for path in sys.path if Path(path).resolve() != ROOT))
    shutil.rmtree(folder / "source")
    return interpreter.parent


@pytest.fixture(scope="module")
def demo(installed, tmp_path_factory):
    folder = tmp_path_factory.mktemp("work")
    result = run(installed / "adv-mask-mt", "demo --out 'my demo'", cwd=folder, environment=ALONE).ok()
    (folder / "output.txt").write_text(result.output)
    return folder / "my demo"


@pytest.fixture(scope="module")
def test_set(demo):
    return [(demo / "synthetic" / f"test.{language}").read_text().splitlines() for language in ("de", "en")]


@pytest.fixture(scope="module")
def translator(demo):
    return adv_mask_mt.load(demo)


@pytest.fixture(scope="module")
def exports(demo):
    formats = {"fairseq": "", "ctranslate2": "--format ctranslate2", "int8": "--format ctranslate2 --int8"}
    for name, flags in formats.items():
        forked("adv-mask-mt", "export", demo, "--out", demo.parent / name, flags).ok()
    return {name: demo.parent / name for name in formats}


def test_the_demo_learns_its_grammar_and_says_what_it_is(demo, test_set):
    output = (demo.parent / "output.txt").read_text()
    assert float(re.search(r"BLEU = ([\d.]+)", output)[1]) > 90
    assert "synthetic" in output and "adv-mask-mt translate 'my demo'" in output
    chosen = ModelFolder.open(demo).chosen
    assert chosen and all(name in output for name in chosen)
    for language, lines in zip(("de", "en"), test_set, strict=True):
        assert not set(lines) & set((demo / "synthetic" / f"train.{language}").read_text().splitlines())


def test_the_users_command_runs_from_the_wheel(installed, toy_data, tmp_path):
    outside = {"cwd": tmp_path, "environment": ALONE}
    where = run(installed / "python", "-c 'import adv_mask_mt; print(adv_mask_mt.__file__)'", **outside).ok()
    assert str(installed.parent) in where.output
    flags = f"{PLUGIN} {MODEL} {TRAINING} --cpu --max-update 2"
    result = run(installed / "python", BIN / "fairseq-train", toy_data, flags, **outside).ok()
    assert "train_reward" in result.logged("train")[-1]


def test_case_decides_who_does_what(translator):
    assert translator.translate([SOURCE, "Der kleine Hund hat die Katze gesehen."]) == [
        TARGET,
        "The small dog has seen the cat.",
    ]


def test_a_pipe_gets_each_answer_before_it_sends_the_next_line_and_ctrl_c_ends_it(exports):
    command = [BIN / "adv-mask-mt", "translate", exports["ctranslate2"]]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        for line, answer in [(SOURCE, TARGET), ("", ""), (SOURCE, TARGET)]:
            print(line, file=process.stdin, flush=True)
            assert process.stdout.readline() == f"{answer}\n"
        process.send_signal(signal.SIGINT)
        assert process.wait(timeout=60) == 128 + signal.SIGINT


def test_files_that_differ_only_in_form_translate_alike(exports, in_process):
    def translated(name, flags=""):
        return in_process("translate", exports["ctranslate2"], "--beam 1 --input", INPUTS / name, flags).ok().output

    clean = translated("clean.de")
    assert clean.count("\n") == (INPUTS / "clean.de").read_bytes().count(b"\n")
    for form in ("crlf", "cr_only", "no_final_newline", "utf16", "stray_cr", "line_separator", "bom", "nfd"):
        assert translated(f"{form}.de") == clean, form
    assert translated("gzipped.de.gz") == clean
    assert translated("windows_1252.de", "--encoding cp1252") == clean
    assert translated("trailing_blank_lines.de") == clean + "\n\n"
    symbols = translated("literal_symbols.de").splitlines()
    assert len(symbols) == len((INPUTS / "literal_symbols.de").read_text().splitlines()) and all(symbols)
    texts = translated("empty_side.en"), (INPUTS / "empty_side.en").read_text()
    blanks = [[not line.strip() for line in text.splitlines()] for text in texts]
    assert blanks[0] == blanks[1] and any(blanks[0])


def translate_file(model, name):
    command = [forks() / "adv-mask-mt", "translate", model, "--beam", "1", "--input", INPUTS / name]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.parametrize(("name", "line"), [("windows_1252.de", 1), ("nul.de", 4)])
def test_a_bad_file_is_refused_before_any_output(exports, name, line):
    done = translate_file(exports["ctranslate2"], name)
    assert (done.returncode, done.stdout) == (2, "")
    assert f"{name}, line {line}:" in done.stderr and "--encoding" in done.stderr


@pytest.mark.parametrize("engine", ["fairseq", "ctranslate2"])
def test_a_very_long_line_gives_one_line_and_a_warning(exports, engine):
    lines = (INPUTS / "very_long_line.de").read_text().splitlines()
    done = translate_file(exports[engine], "very_long_line.de")
    assert done.stdout.count("\n") == len(lines)
    assert f"warning: line {lines.index(max(lines, key=len)) + 1} " in done.stderr


@pytest.mark.parametrize(("name", "tolerance"), [("fairseq", 0.0), ("ctranslate2", 0.1), ("int8", 0.5)])
def test_an_export_translates_as_its_run_does_from_anywhere(translator, exports, test_set, tmp_path, name, tolerance):
    sources, references = test_set
    moved = adv_mask_mt.load(shutil.copytree(exports[name], tmp_path / "moved"))
    exported, original = (score(each.translate(sources), references).bleu.score for each in (moved, translator))
    assert exported == pytest.approx(original, abs=tolerance)


def test_stock_fairseq_reads_an_export(demo, exports):
    model = exports["fairseq"] / "model.pt"
    state = load_data_only(model)
    assert state["cfg"]["model"].arch == "transformer"
    assert state["criterion"] is None and "last_optimizer_state" not in state
    assert model.stat().st_size < (demo / "checkpoints" / "checkpoint_best.pt").stat().st_size / 3
    output = forked("fairseq-generate", demo / "data", "--task translation --beam 1 --path", model).ok().output
    assert float(re.search(r"BLEU4 = ([\d.]+)", output)[1]) > 90


def test_an_export_can_be_fine_tuned(demo, exports, tmp_path):
    flags = "--recipe demo --max-update 1 --finetune-from-model"
    result = forked(
        "adv-mask-mt", "train", demo / "data", flags, exports["fairseq"] / "model.pt", "--out", tmp_path
    ).ok()
    assert float(re.search(r"ppl ([\d.]+)", result.output)[1]) < 2


def test_help_score_and_ctranslate2_import_no_torch(demo, exports):
    text = str(demo / "synthetic" / "test.en")
    commands = [["score", "--hyp", text, "--ref", text], ["translate", str(exports["int8"]), "--input", text]]
    script = f"""
import contextlib, sys
from adv_mask_mt.cli.main import COMMANDS, main
for command in [[], *([name] for name in COMMANDS)]:
    with contextlib.suppress(SystemExit):
        main([*command, "--help"])
assert [main(command) for command in {commands!r}] == [0, 0]
assert "torch" not in sys.modules
"""
    python(script).ok()


def test_an_export_never_overwrites_and_a_newer_one_is_refused(demo, exports, tmp_path):
    forked("adv-mask-mt", "export", demo, "--out", exports["fairseq"]).refused(exports["fairseq"], "--out")
    record = shutil.copytree(exports["int8"], tmp_path / "copy") / "export.json"
    record.write_text(json.dumps({**json.loads(record.read_text()), "version": 2}))
    with pytest.raises(InputError, match=r"export\.json.* version 2 "):
        adv_mask_mt.load(record.parent)


def test_a_run_with_a_changed_dictionary_is_refused(demo, tmp_path):
    copy = shutil.copytree(demo, tmp_path / "copy")
    path = copy / "vocabulary" / "dict.en.txt"
    path.write_text("".join(reversed(path.read_text().splitlines(keepends=True))))
    with pytest.raises(InputError, match=f"{copy}/checkpoints.*{path.parent}"):
        adv_mask_mt.load(copy)


@pytest.mark.parametrize(("hidden", "named"), [({"PYTHON": "false"}, "PYTHON"), ({"CXX": "no-cc"}, "no-cc")])
def test_the_scripts_say_what_is_missing(tmp_path, hidden, named):
    shutil.copytree(ROOT / "scripts", tmp_path / "scripts")
    for name in ("pyproject.toml", "setup.py"):
        shutil.copy(ROOT / name, tmp_path)
    run(tmp_path / "scripts" / "quickstart.sh", environment={"PYTHON": sys.executable, **hidden}).refused(named)
    assert not (tmp_path / ".venv").exists()
