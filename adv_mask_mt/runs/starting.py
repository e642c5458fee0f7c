"""What `train --from` puts in a run before it plans: the model's weights, the data in its subwords, and old pairs."""

import hashlib
import logging
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import adv_mask_mt
from adv_mask_mt.convert.loading import load_translator
from adv_mask_mt.corpus import recoding
from adv_mask_mt.corpus.databin import DataBin, Languages
from adv_mask_mt.errors import InputError
from adv_mask_mt.model.folder import ModelFolder
from adv_mask_mt.runs import replay
from adv_mask_mt.runs.command import Hardware
from adv_mask_mt.runs.folder import START_FORMAT, Run, Start
from adv_mask_mt.runs.own_pairs import write_own_pairs
from adv_mask_mt.runs.processes import wait_until
from adv_mask_mt.system.storage import lock_folder, new_folder, remove_folder
from adv_mask_mt.training.schedule import is_monolingual

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Needs:
    """What the recipe asks of the data."""

    languages: Languages
    monolingual: bool
    keeps_old: bool  # whether the model must keep what it knew
    mixes: bool  # whether its earlier pairs are mixed in
    own_seconds: float  # to make pairs of its own, if those are not at hand. With 0 it makes none


@contextmanager
def starting(run: Run, model: ModelFolder, data: DataBin, needs: Needs, hardware: Hardware) -> Iterator[None]:
    """Fill RUN/start, unless a dry run or the like has done so. If the plan is then refused, nothing is left.

    Under a launcher the first worker does the work, and the others wait for it.
    """
    files = [model.checkpoints] if model.checkpoints.is_file() else sorted(model.checkpoints.glob("*.pt"))
    inputs = [(path.resolve(), path.stat().st_mtime_ns) for path in files], model.chosen, data.fingerprint(), needs
    key, is_new = hashlib.sha256(ascii(inputs).encode()).hexdigest(), not run.folder.exists()

    def is_ready() -> bool:
        with suppress(InputError):  # the first worker may be replacing it
            return (start := run.origin()) is not None and start.key == key and run.start(0).exists()
        return False

    if hardware.rank:
        wait_until(is_ready)
        yield
        return
    with lock_folder(run.folder):
        try:
            if not is_ready():
                discard_start(run)
                with new_folder(run.inputs) as folder:
                    _fill(run, folder, model, data, needs, key, cpu=not hardware.gpu)
            yield
        except InputError:
            discard_start(run)
            if is_new:
                remove_folder(run.folder)
            raise


def discard_start(run: Run) -> None:
    run.start(0).unlink(missing_ok=True)
    if run.origin_file.exists():
        remove_folder(run.inputs)


def write_start(model: ModelFolder, path: Path) -> Any:
    """Save the weights that translate, with their MLM head and policy and no optimiser. Return their task's flags."""
    adv_mask_mt.register()
    from fairseq import checkpoint_utils
    from omegaconf import OmegaConf

    from adv_mask_mt.convert.weights import by_preference, translating_weights
    from adv_mask_mt.training.safeguards import checkpoints

    state = checkpoint_utils.load_checkpoint_to_cpu(str(by_preference(model)[0]))
    state.pop("last_optimizer_state", None)
    if model.averaged > 1:
        with suppress(InputError):  # it has only been pre-trained
            state["model"] = translating_weights(model).model
    path.parent.mkdir(exist_ok=True)
    checkpoints.save(state | {"cfg": OmegaConf.to_container(state["cfg"], enum_to_str=True)}, str(path))
    return state["cfg"].task


def _fill(run: Run, folder: Path, model: ModelFolder, given: DataBin, needs: Needs, key: str, cpu: bool) -> None:
    """Write the run's starting weights, and in `folder` all that goes with them."""
    wanted, imported, data = needs.languages, model.vocabulary.pretrained, given
    fitted = _fitted(model, given, wanted, folder / "model") if imported else model
    task = write_start(fitted, run.start(0))
    learnt = imported.languages if imported else (task.source_lang, task.target_lang)
    same_direction = learnt == wanted or not all(learnt)  # stock fairseq may not have recorded it
    knows = same_direction and not is_monolingual(task)
    if not (same_direction or imported):
        change = f"translates {' to '.join(learnt)}, and will now learn {' to '.join(wanted)}"
        logger.warning(f"warning: {model.path} {change}. -s and -t set the direction.")
    if imported or model.vocabulary.symbols != given.vocabulary.symbols:
        logger.info(f"Encoding {given} with the subwords of {model.path}")
        data = DataBin(folder / "data")
        recoding.recode(given, fitted.vocabulary, wanted, data, needs.monolingual)
    remove_folder(folder / "model")
    if profile := model.profile:
        profile.save(folder)
    if knows:
        _write_old_pairs(run, folder, model, data, needs, cpu)
    start = Start(
        model=str(model.path.resolve()),
        data=given.fingerprint(),
        key=key,
        translates=knows or bool(imported),
        unchanged=fitted is model,
        keeps_old=knows and needs.keeps_old,
    )
    START_FORMAT.write(folder / run.origin_file.name, asdict(start))


def _write_old_pairs(run: Run, folder: Path, model: ModelFolder, data: DataBin, needs: Needs, cpu: bool) -> None:
    """The model's earlier pairs, and its own in place of any that are gone."""
    from adv_mask_mt.training.anchor import ANCHOR_WEIGHTS

    if earlier := replay.earlier_data(model, needs.languages):
        replay.write_earlier(earlier, data, needs.languages, DataBin(folder / "replay"), needs.mixes)
    if needs.own_seconds and replay.lacks_earlier(model, earlier):
        start = ModelFolder(run.folder, run.start(0), data.vocabulary, model.decoding)  # which the faster engine runs
        write_own_pairs(load_translator(start, beam=1, cpu=cpu), data, DataBin(folder / "anchor"), needs.own_seconds)
        shutil.copyfile(run.start(0), folder / "anchor" / ANCHOR_WEIGHTS)


def _fitted(model: ModelFolder, data: DataBin, languages: Languages, scratch: Path) -> ModelFolder:
    from adv_mask_mt.convert.fitting import fitted_to

    sides = zip(languages, data.pairs("train", languages), strict=True)
    lines = {language: recoding.spelt(text, data.vocabulary, language) for language, text in sides}
    return fitted_to(model, languages, lines, scratch)
