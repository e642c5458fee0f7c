"""An export's README.md: what the model is, how it was trained, how it scores, and how to use it."""

import logging
import re
import shlex
from pathlib import Path

import yaml

from adv_mask_mt.convert.conversion import without_folders
from adv_mask_mt.convert.loading import load_translator
from adv_mask_mt.errors import InputError
from adv_mask_mt.model.folder import CTRANSLATE2_FOLDER, SHORTLIST_FILE, ModelFolder, home_of
from adv_mask_mt.recipes.flags import without
from adv_mask_mt.reports.run_facts import RunFacts, read_facts
from adv_mask_mt.reports.tables import literal
from adv_mask_mt.runs.folder import INCIDENTAL_FLAGS, LAYOUT_FLAGS, Run
from adv_mask_mt.runs.validation import validate
from adv_mask_mt.system.storage import write_text
from adv_mask_mt.text.languages import base_language, language_name
from adv_mask_mt.translation.models.bert.bundle import BERT_FOLDER

logger = logging.getLogger(__name__)

CARD_FILE = "README.md"
_SCORES = "## Validation scores"  # from this heading on, a card needs the run
_USE = """\
## How to use it

Install adv_mask_mt. Then, in this folder:

```bash
adv-mask-mt translate . --input text.txt
adv-mask-mt serve .    # a page and an HTTP API, with the extra `serve`
```

```python
import adv_mask_mt

translator = adv_mask_mt.load(".")
translations = translator.translate(lines)
```"""


def write_model_card(model: Path, int8: bool, folder: Path) -> None:
    """Write the card of the export in `folder`, which was made from `model`. It names no path of this machine."""
    origin, exported = ModelFolder.open(model), ModelFolder.open(folder)
    export = exported.export
    assert export
    source, target = (literal(language_name(tag)) for tag in export.languages)
    header = {"language": [*dict.fromkeys(map(base_language, export.languages))], "pipeline_tag": "translation"}
    form = "CTranslate2's format" if export.engine == "ctranslate2" else "fairseq's format"
    form += ", quantised to int8" if int8 else ""
    form += ", limited to a shortlist of subwords" if (folder / CTRANSLATE2_FOLDER / SHORTLIST_FILE).exists() else ""
    blocks = [
        f"---\n{yaml.safe_dump(header)}---",
        f"# {source} to {target}",
        f"This model translates {source} ({literal(export.languages[0])}) into {target} "
        f"({literal(export.languages[1])}). It holds {_weights(origin, export.update)}, in {form}.",
        "A model can recite its training text. Share it only with those who may read that text.",
        _USE,
    ]
    if not exported.vocabulary.codec:
        blocks.append("The model has no tokeniser. Text must come split into tokens as its training text was.")
    if (folder / BERT_FOLDER).is_dir():
        blocks.append(
            "The model needs the extra `bert`. It reads the source with a pretrained encoder, of which the folder "
            f"`{BERT_FOLDER}` holds a copy. That encoder's own licence applies to the copy."
        )
    if origin.export:
        blocks += _inherited(model / CARD_FILE)
    else:
        facts = read_facts(Run(home_of(model)))
        method = f"the model in {form}, with a beam of {export.decoding.beam}"
        blocks += [_SCORES, *_scores(folder, facts, method), "## Training", *_training(facts)]
    write_text(folder / CARD_FILE, "\n\n".join(blocks) + "\n")


def _weights(model: ModelFolder, update: int) -> str:
    if model.averaged > 1:
        return f"the mean of up to {model.averaged} checkpoints, the last from update {update:,}"
    return f"the weights of update {update:,}"


def _inherited(card: Path) -> list[str]:
    """An export has no data to score on, so an export of it repeats its card."""
    text = card.read_text(encoding="utf-8", errors="replace") if card.is_file() else ""
    _, found, rest = text.partition(_SCORES)
    note = "This model was made from another export"
    if not found:
        return ["## Origin", f"{note}, which did not record its training or its scores."]
    return [
        "## Origin",
        f"{note}. The rest of this card is that one's, and was not measured again.",
        found + rest.rstrip(),
    ]


def _scores(folder: Path, facts: RunFacts, method: str) -> list[str]:
    try:
        if isinstance(facts.data, InputError):
            raise InputError(f"{facts.data} To have scores, link it to `data` in the run's folder, and export again.")
        logger.info("Scoring the export on the validation set, for its model card")
        validation = validate(load_translator(folder), facts.data)
    except InputError as error:
        logger.warning(f"warning: the model card has no scores: {error}")
        return ["Not measured: the validation set could not be read when the model was exported."]
    rows = (f"{name} = {score:.2f}\n  {signature}" for name, score, signature in validation.scores)
    return [
        f"Measured with sacrebleu on {validation.extent}, for {method}:",
        _fenced("\n".join(rows)),
        "Training also used these pairs, to choose the best checkpoint. Expect lower scores on new text, and much "
        "lower ones on text of another kind.",
    ]


def _training(facts: RunFacts) -> list[str]:
    uses = {"train": "Training pairs", "valid": "Validation pairs"}
    items = [f"- {use}: {facts.pairs[split]:,}" for split, use in uses.items() if split in facts.pairs]
    items.append(
        f"- Recipe: {literal(without_folders(facts.recipe)) if facts.recipe else 'none, only `fairseq-train`'}"
    )
    blocks = ["\n".join(items)]
    for number, stage in enumerate(facts.stages, 1):
        flags = without(stage.flags, (*INCIDENTAL_FLAGS, *LAYOUT_FLAGS, "user-dir", "data"))
        lines = (shlex.join([f"--{name}", *map(without_folders, values)]) for name, values in sorted(flags.items()))
        title = f"Stage {number}" + f" ({literal(stage.name)})" * bool(stage.name) if facts.stages[1:] else "The run"
        length = f" made {stage.history.updates:,} updates, and" if stage.history.updates else ""
        blocks += [f"{title}{length} had these flags:", _fenced("\n".join(lines))]
    return blocks


def _fenced(text: str) -> str:
    fence = "`" * max([3, *(len(ticks) + 1 for ticks in re.findall("`+", text))])
    return f"{fence}text\n{text}\n{fence}"
