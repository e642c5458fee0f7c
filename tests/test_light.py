"""The light distribution, laid out as in its wheel. scripts/check_light.sh builds and installs the real one."""

import shutil
import subprocess
import sys

import pytest

import adv_mask_mt
from adv_mask_mt.convert.export import export
from tests.convert.untrained import write_run
from tests.support.commands import ROOT, Result, words

pytestmark = pytest.mark.system

ABSENT = ("fairseq", "hydra", "matplotlib", "omegaconf", "pooch", "scipy", "tensorboardX", "torch")
COMMAND = "from adv_mask_mt.cli.main import main; sys.exit(main())"


@pytest.fixture
def site(tmp_path):
    shutil.copy(ROOT / "light" / "launcher.py", tmp_path / "adv_mask_mt.py")
    (tmp_path / "adv_mask_mt_light").symlink_to(ROOT / "adv_mask_mt")
    return tmp_path


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return write_run(tmp_path_factory.mktemp("light") / "run")


def light(site, code, *parts):
    """Run Python with no .pth file, and with none of the packages that only the full distribution brings."""
    libraries = [path for path in sys.path if path.endswith("-packages")]
    setting = f"import sys; sys.path += {libraries}; sys.modules.update(dict.fromkeys({ABSENT}))\n"
    command = [sys.executable, "-ES", "-c", setting + code, *words(*parts)]
    done = subprocess.run(command, cwd=site, input="s1 s2\n", capture_output=True, text=True)
    return Result(done.returncode, done.stderr if done.returncode else done.stdout)


def test_it_translates_a_ctranslate2_export_as_the_full_package_does(site, run):
    export(run, site / "model", "ctranslate2")
    expected = adv_mask_mt.load(site / "model").translate(["s1 s2"])
    assert light(site, COMMAND, "translate model").ok().output.splitlines() == expected


def test_it_tests_one_system_against_another(site):
    (site / "right").write_text("a dog runs on the grass\n")
    (site / "wrong").write_text("two cats\n")
    assert "100.0" in light(site, COMMAND, "score --hyp wrong right --ref right --json").ok().output


def test_what_needs_the_full_package_is_refused_with_its_name(site, run):
    light(site, COMMAND, "train data --out new").refused("full package, adv_mask_mt")
    light(site, COMMAND, "translate", run).refused("full package, adv_mask_mt")
    for call in (f"load({str(run)!r})", "register()"):
        assert "InputError" in light(site, f"import adv_mask_mt; adv_mask_mt.{call}").output.splitlines()[-1]


def test_where_both_are_installed_the_full_one_runs(site):
    code = "from adv_mask_mt.system.distribution import LIGHT; print(LIGHT)"
    assert light(site, code).ok().output == "True\n"
    (site / "adv_mask_mt").symlink_to(ROOT / "adv_mask_mt")
    assert light(site, code).ok().output == "False\n"
