"""The start-up hook, and the patches that stock fairseq needs in order to run.

The other patches are tested through the real commands, in tests/training.
"""

import dataclasses
import pickle
import re
import shlex
import shutil
import sys
from argparse import Namespace
from pathlib import Path

import numpy as np
import pytest
import torch
from fairseq import utils

import adv_mask_mt
from adv_mask_mt.compat.patching import wrap
from adv_mask_mt.compat.stack import load_data_only
from adv_mask_mt.errors import InputError
from adv_mask_mt.training.plugin import evaluate_literal
from tests.support.commands import python, run
from tests.support.files import TouchesWhenUnpickled


def test_starting_python_imports_nothing_heavy():
    loaded = python("import sys; print(*sys.modules)").ok().output.split()
    assert "adv_mask_mt.compat.startup" in loaded
    assert not {"torch", "fairseq", "hydra", "numpy", "dataclasses", "typing"} & set(loaded)


@pytest.mark.skipif(sys.version_info < (3, 11), reason="only Python 3.11 refuses the defaults")
def test_hydra_imports_with_the_hook_and_not_without():
    python("import hydra").ok()
    without = "import sys; from adv_mask_mt.compat.startup import Finder; sys.meta_path.remove(Finder); import hydra"
    assert "mutable default" in python(without).output


@pytest.mark.system
def test_it_registers_in_a_python_that_started_before_the_install():
    code = f"import site, sys; site.sethelper(); sys.path[:] = {sys.path}; import adv_mask_mt; adv_mask_mt.register()\n"
    code += "from fairseq.tasks import TASK_REGISTRY; print(*TASK_REGISTRY)"
    assert "adversarial_mask_translation" in run("python", "-S -c", shlex.quote(code)).ok().output.split()


def test_other_dataclasses_are_left_alone():
    @dataclasses.dataclass
    class Ordinary:
        value: int = 0

    with pytest.raises(TypeError, match="unhashable"):
        hash(Ordinary())


def test_the_user_dir_is_found_by_name_from_any_folder(tmp_path, monkeypatch):
    from fairseq.tasks import TASK_REGISTRY

    monkeypatch.chdir(tmp_path)
    for user_dir in ("adv_mask_mt", "adv_mask_mt/", str(Path(adv_mask_mt.__file__).parent)):
        utils.import_user_module(Namespace(user_dir=user_dir))
    assert "adversarial_mask_translation" in TASK_REGISTRY


def test_a_path_to_another_copy_is_not_silently_ignored(tmp_path):
    (tmp_path / "adv_mask_mt").mkdir()
    shutil.copy(adv_mask_mt.__file__, tmp_path / "adv_mask_mt")
    with pytest.raises(InputError, match=f"--user-dir {tmp_path}"):
        utils.import_user_module(Namespace(user_dir=str(tmp_path / "adv_mask_mt")))


def test_other_plug_ins_still_load(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path[:])
    (tmp_path / "another_plug_in").mkdir()
    (tmp_path / "another_plug_in" / "__init__.py").write_text("LOADED = True")
    utils.import_user_module(Namespace(user_dir=str(tmp_path / "another_plug_in")))
    assert sys.modules.pop("another_plug_in").LOADED


def test_a_checkpoints_own_types_load_and_are_allowed_nowhere_else(tmp_path):
    torch.save([Namespace(a=1), np.arange(2), np.ones(2)], tmp_path / "file")
    namespace, whole, real = load_data_only(tmp_path / "file")
    assert (namespace.a, whole.tolist(), real.tolist()) == (1, [0, 1], [1.0, 1.0])
    with pytest.raises(pickle.UnpicklingError):
        torch.load(tmp_path / "file", weights_only=True)


def test_the_environment_cannot_turn_the_check_off(tmp_path, monkeypatch):
    monkeypatch.setenv("TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD", "1")
    torch.save(TouchesWhenUnpickled(tmp_path / "ran"), tmp_path / "file")
    with pytest.raises(pickle.UnpicklingError):
        load_data_only(tmp_path / "file")
    assert not (tmp_path / "ran").exists()


def test_settings_may_hold_arithmetic_and_no_code():
    assert evaluate_literal(" [(512, 3)] * 2 + [(-1, 0.5)]") == [(512, 3), (512, 3), (-1, 0.5)]
    for code in ("print(1)", "().__class__", "[x for x in ()]"):
        with pytest.raises(InputError, match=re.escape(code)):
            evaluate_literal(code)


def test_a_patch_is_applied_once():
    owner = Namespace(function=lambda: 1)

    def plus_one(stock):
        return stock() + 1

    wrap(owner, "function", plus_one)
    wrap(owner, "function", plus_one)
    assert owner.function() == 2


@pytest.mark.system
def test_the_encoder_runs_on_a_prerelease_of_torch():
    code = "import torch; torch.__version__ = type(torch.__version__)('2.8.0a0+34c6371d24.nv25.08')\n"
    code += "from tests.support import toy; print(toy.build()[1](**toy.batch()['net_input'])[0].shape[-1])"
    assert python(code).ok().output.split()[-1] == "44"
