"""Which engine runs a model, and the cache of a run's converted weights."""

import errno
import math
import shlex
import shutil
import subprocess
import sys

import pytest
import torch

import adv_mask_mt
from adv_mask_mt.convert import conversion, restoring
from adv_mask_mt.convert.cache import CACHE_FILE
from adv_mask_mt.convert.export import export
from adv_mask_mt.errors import InputError
from adv_mask_mt.system.storage import lock_folder
from tests.convert.untrained import CONVS2S, LINES, MASK_PREDICT, write_run
from tests.support.commands import forked

pytestmark = pytest.mark.system


@pytest.fixture
def run(tmp_path):
    return write_run(tmp_path / "run")


def found(model, **options):
    return adv_mask_mt.load(model, beam=1, **options).search(LINES[:3])


def test_a_second_call_imports_no_torch_even_after_the_run_has_moved(run, tmp_path):
    first = adv_mask_mt.load(run)
    assert "by CTranslate2" in first.description
    moved = run.rename(tmp_path / "moved")
    code = (
        "import sys, adv_mask_mt; translator = adv_mask_mt.load(sys.argv[1]); "
        "print(translator.description, *translator.translate(['s1 s2']), 'torch' in sys.modules, sep='\\n')"
    )
    printed = subprocess.run([sys.executable, "-c", code, moved], capture_output=True, text=True, check=True).stdout
    expected = [first.description.replace(str(run), str(moved)), *first.translate(["s1 s2"]), "False"]
    assert printed.splitlines() == expected


def test_a_new_checkpoint_replaces_the_cache(run, tmp_path):
    before = found(run)
    write_run(run, seed=1)
    assert before != found(run) == found(write_run(tmp_path / "other", seed=1))
    assert [path.name for path in (run / "cache").glob("[!.]*")] == [CACHE_FILE.name]


def test_a_checkpoint_saved_during_the_conversion_is_used_next_time(run, monkeypatch):
    stock = restoring.restore

    def restore_and_train_on(*args):
        restored = stock(*args)
        write_run(run, seed=1)
        return restored

    with monkeypatch.context() as patch:
        patch.setattr(restoring, "restore", restore_and_train_on)
        assert "(update 1)" in adv_mask_mt.load(run).description
    assert "(update 2)" in adv_mask_mt.load(run).description


def test_the_cache_does_not_hide_a_changed_dictionary(run):
    adv_mask_mt.load(run)
    path = run / "data" / "dict.tgt.txt"
    path.write_text(path.read_text().replace("t1 ", "u1 "))
    with pytest.raises(InputError, match=r"checkpoints .* target "):
        adv_mask_mt.load(run)


@pytest.mark.parametrize("damage", [lambda data: data[:1000], lambda data: data[:50_000] + b"oops" + data[50_004:]])
def test_a_damaged_cache_is_made_again(run, damage):
    before, path = found(run), run / CACHE_FILE
    path.write_bytes(damaged := damage(path.read_bytes()))
    assert found(run) == before
    assert path.read_bytes() != damaged


def test_a_run_that_cannot_be_written_to_translates_the_same(run):
    (run / "cache").touch()  # permissions would not stop root
    blocked = found(run)
    (run / "cache").unlink()
    with lock_folder(run / "cache"):  # as while another process writes it
        locked = found(run)
    assert not (run / CACHE_FILE).exists()
    assert blocked == locked == found(run)


def test_a_named_checkpoint_and_an_export_get_no_cache(run, tmp_path):
    export(run, exported := tmp_path / "export")
    files = set(tmp_path.rglob("*"))
    assert found(run / "checkpoints" / "checkpoint_last.pt") == found(exported)
    assert set(tmp_path.rglob("*")) == files


def test_an_export_takes_the_engine_of_its_run_or_else_the_one_whose_weights_it_has(run, tmp_path, monkeypatch):
    export(run, exported := tmp_path / "export")
    assert "by CTranslate2" in adv_mask_mt.load(exported).description
    assert found(exported, engine="fairseq") == found(run, engine="fairseq")
    monkeypatch.setattr("ctranslate2.get_cuda_device_count", lambda: 1)
    assert "by fairseq" in adv_mask_mt.load(exported).description
    shutil.rmtree(exported / "ctranslate2")
    assert "by fairseq" in adv_mask_mt.load(exported, cpu=True).description
    assert found(exported, engine="ctranslate2", cpu=True) == found(run, cpu=True)


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        (CONVS2S, "--arch fconv"),
        (MASK_PREDICT, "--arch cmlm_transformer"),
        ({"cross_self_attention": True}, "--cross-self-attention"),
        ({"encoder_normalize_before": True}, "--encoder-normalize-before"),
    ],
)
def test_fairseq_runs_what_ctranslate2_cannot(tmp_path, options, reason):
    run = write_run(tmp_path / "run", **options)
    assert "by fairseq" in adv_mask_mt.load(run).description
    with pytest.raises(InputError, match=reason):
        adv_mask_mt.load(run, engine="ctranslate2")
    with pytest.raises(InputError, match=reason):
        export(run, tmp_path / "fast", "ctranslate2")
    assert not (tmp_path / "fast").exists()
    export(run, tmp_path / "export")
    assert not (tmp_path / "export" / "ctranslate2").exists() and found(tmp_path / "export") == found(run)


def test_a_damaged_dictionary_is_named(tmp_path):
    (write_run(tmp_path) / "data" / "dict.tgt.txt").write_text("uncounted\n")
    with pytest.raises(InputError, match=r"dict\.tgt\.txt, line 1"):
        adv_mask_mt.load(tmp_path)


def test_fairseq_runs_the_model_if_there_is_no_room_to_convert_it(run, monkeypatch):
    def fail(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(conversion, "write_fairseq", fail)
    assert found(run) == found(run, engine="fairseq")


def test_with_a_gpu_a_run_stays_with_fairseq(run, monkeypatch):
    monkeypatch.setattr("ctranslate2.get_cuda_device_count", lambda: 1)
    assert "by fairseq" in adv_mask_mt.load(run).description
    assert "by CTranslate2" in adv_mask_mt.load(run, cpu=True).description


WITHOUT_CTRANSLATE2 = """
import sys
sys.modules.update({name: None for name in ["ctranslate2", *sys.modules] if name.startswith("ctranslate2")})
from adv_mask_mt.cli.main import main
sys.exit(main())
"""


def test_without_ctranslate2_a_run_translates_and_exports_by_fairseq(run, tmp_path):
    export(run, tmp_path / "fast", "ctranslate2")
    (expected,) = adv_mask_mt.load(run, beam=1, engine="fairseq").translate(["s1 s2"])

    def without(*parts):
        return forked("python", "-c", shlex.quote(WITHOUT_CTRANSLATE2), *parts, stdin="s1 s2\n")

    without("export", run, "--out", tmp_path / "export").ok()
    assert expected in without("translate --beam 1", run).ok().output.splitlines()
    without("translate", tmp_path / "fast").refused("ctranslate2")


def test_loading_leaves_torch_its_threads(run):
    before = torch.get_num_threads()
    torch.set_num_threads(2)
    try:
        adv_mask_mt.load(run)
        assert torch.get_num_threads() == 2
    finally:
        torch.set_num_threads(before)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        *(({"length_penalty": value}, f"length penalty.*{value}") for value in (math.nan, math.inf, -11)),
        ({"engine": "marian"}, "marian"),
        ({"model": []}, "ensemble"),
    ],
)
def test_bad_options_are_refused_before_anything_is_read(options, message):
    with pytest.raises(InputError, match=message):
        adv_mask_mt.load(**{"model": "absent"} | options)
