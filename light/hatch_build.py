"""Builds the light distribution from the full package's code, version and list of dependencies."""

import re
from pathlib import Path
from typing import Any

import tomli
from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from hatchling.metadata.plugin.interface import MetadataHookInterface
from packaging.requirements import Requirement

FULL_ONLY = {"fairseq", "matplotlib", "pooch", "scipy", "tensorboardX", "torch"}

HERE = Path(__file__).parent
FULL = HERE / "full" if (HERE / "full").is_dir() else HERE.parent  # in a source distribution, and in a clone


class Metadata(MetadataHookInterface):
    def update(self, metadata: dict[str, Any]) -> None:
        project = tomli.loads((FULL / "pyproject.toml").read_text(encoding="utf-8"))["project"]
        needs = [*project["dependencies"], *project["optional-dependencies"]["serve"]]
        metadata["dependencies"] = [need for need in needs if Requirement(need).name not in FULL_ONLY]
        package = (FULL / "adv_mask_mt" / "__init__.py").read_text(encoding="utf-8")
        (metadata["version"],) = re.findall(r'(?m)^__version__ = "(.+)"', package)


class Code(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if self.target_name == "sdist":
            places = {name: f"full/{name}" for name in ("adv_mask_mt", "LICENSE", "pyproject.toml")}
        else:
            places = {"adv_mask_mt": "adv_mask_mt_light", "LICENSE": "adv_mask_mt_light/LICENSE"}
        build_data["force_include"] |= {str(FULL / name): place for name, place in places.items()}
