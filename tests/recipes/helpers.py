from pathlib import Path
from tempfile import TemporaryDirectory

from adv_mask_mt.recipes import load_recipe
from adv_mask_mt.recipes.flags import parse_flags
from adv_mask_mt.runs.command import Hardware
from adv_mask_mt.runs.folder import Run
from tests.support.runs import stages_of


def expanded(name, own=(), gpu=False, workers=1):
    """What fairseq's own parser makes of the recipe's last stage."""
    with TemporaryDirectory() as data:
        for file in ("dict.src.txt", "train.src-tgt.src.idx"):
            Path(data, file).touch()
        *_, stage = stages_of(Path(data), load_recipe(name), Run(Path("run")), parse_flags(own), Hardware(gpu, workers))
    stage.args.data = None
    return stage.args
