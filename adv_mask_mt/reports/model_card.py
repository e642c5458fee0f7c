"""An export's README.md: what the model is, how it was trained, how it scores, and how to use it."""

import logging
import shlex
from pathlib import Path

import yaml

from adv_mask_mt.convert.conversion import without_folders
from adv_mask_mt.convert.loading import load_translator
from adv_mask_mt.errors import InputError
from adv_mask_mt.model.folder import CTRANSLATE2_FOLDER, EXPORT_FILE, SHORTLIST_FILE, ModelFolder, home_of
from adv_mask_mt.model.pretrained import Pretrained
from adv_mask_mt.recipes.flags import Flags, without
from adv_mask_mt.reports.pages import render
from adv_mask_mt.reports.run_page import RunFacts, read_facts
from adv_mask_mt.runs.folder import INCIDENTAL_FLAGS, LAYOUT_FLAGS, Run
from adv_mask_mt.runs.validation import Validation, validate
from adv_mask_mt.system.storage import write_text
from adv_mask_mt.text.languages import base_language
from adv_mask_mt.training.safeguards.checkpoints import BERT_FOLDER
from adv_mask_mt.translate.team import GLOSSARY_FILE, MEMORY_FILE

logger = logging.getLogger(__name__)

CARD_FILE = "README.md"
_SCORES = "## Validation scores"  # from this heading on, a card needs the run


def write_model_card(model: Path, int8: bool, folder: Path) -> None:
    """Write the card of the export in `folder`, which was made from `model`. It names no path of this machine."""
    origin = ModelFolder.open(model)
    if (pretrained := origin.vocabulary.pretrained) and not (folder / EXPORT_FILE).exists():
        header, trained = _header(pretrained.languages, pretrained), not origin.export or origin.export.update
        card = render("transformers_card.md", header=header, pretrained=pretrained, trained=trained)
        return write_text(folder / CARD_FILE, card)
    _write(folder, origin, int8, None if origin.export else read_facts(Run(home_of(model))))


def write_import_card(source: str, folder: Path) -> None:
    _write(folder, ModelFolder.open(folder), False, None, imported=without_folders(source))


def _write(folder: Path, origin: ModelFolder, int8: bool, facts: RunFacts | None, imported: str = "") -> None:
    exported = ModelFolder.open(folder)
    assert exported.export
    card = render(
        "card.md",
        header=_header(exported.export.languages, exported.vocabulary.pretrained),
        origin=origin,
        exported=exported,
        pretrained=exported.vocabulary.pretrained,
        imported=imported,
        int8=int8,
        is_light=(folder / CTRANSLATE2_FOLDER).is_dir(),
        has_shortlist=(folder / CTRANSLATE2_FOLDER / SHORTLIST_FILE).exists(),
        has_bert=(folder / BERT_FOLDER).is_dir(),
        tables=[name for name in (MEMORY_FILE, GLOSSARY_FILE) if (folder / name).exists()],
        inherited=origin.export and _inherited(origin.path / CARD_FILE),
        scores_heading=_SCORES,
        facts=facts,
        validation=facts and _validate(folder, facts),
        without_folders=without_folders,
        public_flags=_public_flags,
    )
    write_text(folder / CARD_FILE, card)


def _header(languages: tuple[str, str], pretrained: Pretrained | None) -> str:
    """The hub's metadata."""
    fields = {"language": [*dict.fromkeys(map(base_language, languages))], "pipeline_tag": "translation"}
    source = {"base_model": pretrained.name, "license": pretrained.licence} if pretrained else {}
    return yaml.safe_dump(fields | {name: value for name, value in source.items() if value})


def _inherited(card: Path) -> str:
    """An export has no data to score on, so an export of it repeats the end of its card."""
    text = card.read_text(encoding="utf-8", errors="replace") if card.is_file() else ""
    return "".join(text.partition(_SCORES)[1:]).rstrip()


def _validate(folder: Path, facts: RunFacts) -> Validation | None:
    try:
        data = facts.require_data("To have scores, link it to `data` in the run's folder, and export again.")
        logger.info("Scoring the export on the validation set, for its model card")
        translator = load_translator(folder)
        translator.memory = translator.glossary = None  # they may hold the answers
        return validate(translator, data)
    except InputError as error:
        logger.warning(f"warning: the model card has no scores: {error}")
        return None


def _public_flags(flags: Flags) -> str:
    kept = without(flags, (*INCIDENTAL_FLAGS, *LAYOUT_FLAGS, "user-dir", "data"))
    return "\n".join(shlex.join([f"--{name}", *map(without_folders, kept[name])]) for name in sorted(kept))
