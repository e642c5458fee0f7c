"""Adds the one thing that pyproject.toml cannot express: a .pth file at the top of site-packages.

`fairseq-train` imports fairseq before it reads `--user-dir`, and fairseq cannot be imported on Python 3.11 without
help. The .pth file installs that help when Python starts. See adv_mask_mt/compat/startup.py.
"""

from pathlib import Path

from setuptools import setup
from setuptools.command.build_py import build_py

# Python reads .pth files in name order, so this follows the `__editable__*.pth` that makes the package importable.
PTH_NAME = "adv_mask_mt_startup.pth"
PTH_LINE = "import adv_mask_mt.compat.startup; adv_mask_mt.compat.startup.install()\n"


class BuildWithStartupHook(build_py):
    def run(self) -> None:
        super().run()
        # An editable wheel ignores the build folder and is packed from the install folder alone.
        root = Path(self.get_finalized_command("install").install_lib if self.editable_mode else self.build_lib)
        root.mkdir(parents=True, exist_ok=True)
        (root / PTH_NAME).write_text(PTH_LINE)


setup(cmdclass={"build_py": BuildWithStartupHook})
