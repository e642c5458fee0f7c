"""`adv-mask-mt export` on a disk that fills up."""

import shutil

import pytest

from adv_mask_mt.convert.export import export
from tests.support.commands import Training, forks, run
from tests.support.files import file_size_limit

pytestmark = pytest.mark.system


@pytest.fixture(scope="module")
def trained(toy_data, tmp_path_factory):
    """A run, and the size of its weights in fairseq's format."""
    folder = tmp_path_factory.mktemp("run")
    Training(shutil.copytree(toy_data, folder / "data"), folder).run("--max-update 1").ok()
    export(folder, folder / "export")
    return folder, (folder / "export" / "model.pt").stat().st_size


# CTranslate2 converts those weights, and its own file is larger, for it holds the tables of positions.
@pytest.mark.parametrize(("engine", "share"), [("fairseq", 0.5), ("ctranslate2", 0.5), ("ctranslate2", 1.2)])
def test_a_failed_write_names_the_folder_and_leaves_nothing(trained, tmp_path, engine, share):
    folder, size = trained
    out = tmp_path / "new" / "model"
    program = forks() / "adv-mask-mt"
    with file_size_limit(int(share * size)):
        result = run(program, "export", folder, "--format", engine, "--out", out)
    result.refused(f"{out}: File too large")
    assert not any(tmp_path.iterdir())
