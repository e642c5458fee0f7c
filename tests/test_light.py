"""The light distribution, laid out as in its wheel. scripts/check_light.sh builds and installs the real one."""

import re
import shutil
import subprocess
import sys

import pytest

import adv_mask_mt
from adv_mask_mt.convert.export import export
from tests.convert.untrained import write_run
from tests.support.commands import ROOT, Result, python, words

pytestmark = pytest.mark.system

ABSENT = ("fairseq", "hydra", "matplotlib", "omegaconf", "pooch", "scipy", "tensorboardX", "torch", "transformers")
SETTING = """
import importlib.metadata, sys
sys.path += {libraries}
sys.modules.update(dict.fromkeys({absent}))
named = importlib.metadata.Distribution.from_name
importlib.metadata.Distribution.from_name = lambda name: named(name.replace("adv_mask_mt", "not_installed"))
"""
COMMAND = "from adv_mask_mt.cli.main import main; sys.exit(main())"


@pytest.fixture
def site(tmp_path):
    shutil.copy(ROOT / "light" / "launcher.py", tmp_path / "adv_mask_mt.py")
    (tmp_path / "adv_mask_mt_light").symlink_to(ROOT / "adv_mask_mt")
    return tmp_path


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return write_run(tmp_path_factory.mktemp("light") / "run")


@pytest.fixture(scope="module")
def model(run):
    export(run, run.with_name("model"))
    return run.with_name("model")


def light_command(code, *parts):
    """Python with no .pth file, no metadata of the full distribution, and none of the packages that only it brings."""
    libraries = [path for path in sys.path if path.endswith("-packages")]
    return [sys.executable, "-ES", "-c", SETTING.format(libraries=libraries, absent=ABSENT) + code, *words(*parts)]


def light(site, code, *parts):
    done = subprocess.run(light_command(code, *parts), cwd=site, input="s1 s2\n", capture_output=True, text=True)
    return Result(done.returncode, done.stderr if done.returncode else done.stdout)


def test_it_translates_an_export_as_the_full_package_does(site, model):
    expected = adv_mask_mt.load(model).translate(["s1 s2"])
    assert light(site, COMMAND, "translate", model).ok().output.splitlines() == expected


def test_it_serves_every_route(site, model):
    from tests.translate.serving.conftest import Served  # skips without the extra `dev`

    translator = adv_mask_mt.load(model)
    command = light_command(COMMAND, "serve", model, "--port 0")
    with subprocess.Popen(command, cwd=site, stderr=subprocess.PIPE, text=True) as process:
        try:
            port = next(found[1] for line in process.stderr if (found := re.search(r"http://127.0.0.1:(\d+)/", line)))
            served = Served(None, int(port))
            for path in ("/", "/languages", "/frontend/settings", "/health", "/spec"):
                assert served.ask(None, method="GET", path=path).status == 200, path
            assert served.ask({"q": "s1"}, path="/detect").status == 200
            order = {"q": "s1 s2", "source": "auto", "target": translator.languages[1]}
            assert [served.ask(order).json["translatedText"]] == translator.translate(["s1 s2"])
        finally:
            process.terminate()


def test_models_and_translating_load_nothing_of_training(model):
    """With everything installed, so that an import which may fail is seen too."""
    python(
        f"""
import importlib, pkgutil, sys
import adv_mask_mt.model, adv_mask_mt.translate.translator
for module in pkgutil.iter_modules(adv_mask_mt.model.__path__, "adv_mask_mt.model."):
    importlib.import_module(module.name)
training = {{"torch", "fairseq", "adv_mask_mt.runs", "adv_mask_mt.recipes"}}
assert not training & set(sys.modules), training & set(sys.modules)

from adv_mask_mt.cli.main import main
assert main(["translate", {str(model)!r}]) == 0
assert len(adv_mask_mt.load({str(model)!r}).translate(["s1 s2"])) == 1
assert not training & set(sys.modules), training & set(sys.modules)
""",
        stdin="s1 s2\n",
    ).ok()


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
