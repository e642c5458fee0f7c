"""Installed as `adv_mask_mt.py`. It imports the folder `adv_mask_mt_light` under the name `adv_mask_mt`.

The two distributions thus share no module, and uninstalling one leaves the other's code whole. Where both are installed
the full one runs, because Python prefers a package to a module of the same name.
"""

import runpy
import sys
from importlib.machinery import PathFinder
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path

NAME = "adv_mask_mt"

# An editable install of the full package has a finder of its own, which Python would ask only after finding this file.
editable = (finder.find_spec(NAME, None) for finder in sys.meta_path[sys.meta_path.index(PathFinder) + 1 :])
light = spec_from_file_location(NAME, Path(__file__).with_name("adv_mask_mt_light") / "__init__.py")
spec = next(filter(None, editable), light)
sys.modules[NAME] = package = module_from_spec(spec)
spec.loader.exec_module(package)

if __name__ == "__main__":
    runpy.run_module(NAME, run_name="__main__")
