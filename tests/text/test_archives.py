import zipfile

import pytest

from adv_mask_mt.errors import InputError
from adv_mask_mt.text import archives
from tests.corpus.helpers import write_tar


def write_zip(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


@pytest.mark.parametrize("write", [write_tar, write_zip])
@pytest.mark.parametrize(("sizes", "limit"), [([8 << 20], 100), ([1, 1, 1], 2)])
def test_an_archive_past_a_limit_is_refused_even_for_unwanted_members(tmp_path, monkeypatch, write, sizes, limit):
    monkeypatch.setattr(archives, "MAX_MEMBERS", 2)
    archive = write(tmp_path / "archive", {f"file{i}": b"\n" * size for i, size in enumerate(sizes)})
    with pytest.raises(InputError, match=f"archive: .* {limit} "):
        list(archives.read_members(archive, lambda name: False))
