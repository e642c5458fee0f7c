"""Install the full package into the Python that runs this file, which works alone and from any folder.

fairseq and omegaconf each have a line of metadata that stops or troubles current installers. So those two are installed
first, with no dependencies, and their lines are corrected. From then on, any pip or uv works in the environment.
"""

import argparse
import re
import shutil
import subprocess
import sys
import sysconfig
from importlib.metadata import distributions
from importlib.util import find_spec
from pathlib import Path

LIGHT = "adv-mask-mt-light"
OLDEST_TORCH = (2, 6)  # as in pyproject.toml
CORRECTIONS = {
    "omegaconf==2.0.6": (r"PyYAML \(>=5\.1\.\*\)", "PyYAML (>=5.1)"),  # `>=5.1.*` is not a valid specifier
    "fairseq==0.12.2": (r"Requires-Dist: torchaudio.*\n", ""),  # nothing here uses it, and it can replace torch
}


def correct_metadata(folder: Path) -> None:
    """`folder` is site-packages, or an unpacked wheel."""
    for package, (wrong, right) in CORRECTIONS.items():
        for path in folder.glob(f"{package.replace('==', '-')}.dist-info/METADATA"):
            corrected = path.with_suffix(".new")  # uv links the old file to its cache, which must not change
            corrected.write_text(re.sub(wrong, right, path.read_text(encoding="utf-8")), encoding="utf-8")
            corrected.replace(path)


def find_uv() -> list[str]:
    if not find_spec("uv"):
        if path := shutil.which("uv"):
            return [path]
        subprocess.run([sys.executable, "-m", "pip", "install", "--quiet", "uv"], check=True)
    return [sys.executable, "-m", "uv"]


def install(source: list[str], keep_torch: bool) -> None:
    pip, here = [*find_uv(), "pip"], ["--python", sys.executable]
    command = [*pip, "install", *here, *source]
    subprocess.run([*command, "--no-deps", *CORRECTIONS], check=True)
    if any(distributions(name=LIGHT)):  # uninstalling it removes `adv-mask-mt`, which the reinstall puts back
        subprocess.run([*pip, "uninstall", *here, LIGHT], check=True)
        command += ["--reinstall-package", "adv_mask_mt"]
    for folder in {sysconfig.get_path("purelib"), sysconfig.get_path("platlib")}:
        correct_metadata(Path(folder))
    # uv does not see a torch that the environment borrows from another.
    subprocess.run([*command, "--excludes", "-"], input="torch" if keep_torch else "torchaudio", text=True, check=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", metavar="SOURCE", help="a clone's folder, a wheel or git+URL, with any [extras]")
    parser.add_argument("--editable", action="store_true", help="run the clone's own files")
    args = parser.parse_args()
    torch = next((each.version for each in distributions(name="torch")), None)
    if torch and tuple(map(int, torch.split(".")[:2])) < OLDEST_TORCH:
        parser.error(f"torch {torch} is too old. Upgrade it to {'.'.join(map(str, OLDEST_TORCH))} or later first.")
    try:
        install(["--editable", args.source] if args.editable else [args.source], keep_torch=bool(torch))
    except subprocess.CalledProcessError as error:  # the installer has said why
        return error.returncode
    return 0


if __name__ == "__main__":
    sys.exit(main())
