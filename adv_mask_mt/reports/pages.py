"""Filling in the templates. Those of HTML escape every value, and those of Markdown name a filter that does."""

import logging
import re
from pathlib import Path
from typing import Any

import jinja2

from adv_mask_mt.system.outputs import open_output
from adv_mask_mt.text.languages import language_name

logger = logging.getLogger(__name__)


def duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.1f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"


def literal(text: str) -> str:
    """Escape text for Markdown, on one line, so that it cannot form markup, HTML, a link or a new table cell."""
    text = re.sub(r"[\\`*_\[\]|~$#@]|:(?=\S)|(?<=www)\.", r"\\\g<0>", " ".join(text.split()))
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def _code(text: str) -> str:
    return f"`{re.sub(r'[^ -_a-~]', '?', text)}`"


def _fenced(text: str) -> str:
    fence = "`" * max([3, *(len(ticks) + 1 for ticks in re.findall("`+", text))])
    return f"{fence}text\n{text.rstrip()}\n{fence}\n"


_templates = jinja2.Environment(
    loader=jinja2.PackageLoader("adv_mask_mt.reports"),
    autoescape=jinja2.select_autoescape(),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters |= {"literal": literal, "code": _code, "fenced": _fenced, "language": language_name}
_templates.filters |= {"duration": duration, "thousands": "{:,}".format, "percent": "{:.0%}".format}


def render(template: str, **values: Any) -> str:
    return _templates.get_template(template).render(values)


def write_page(path: Path, template: str, **values: Any) -> None:
    """Write a self-contained HTML page. Its template may call the functions of `charts`."""
    from adv_mask_mt.reports import charts  # matplotlib is slow to import, and a model card needs none

    path.parent.mkdir(parents=True, exist_ok=True)
    with open_output(path) as file:
        file.write(render(template, charts=charts, **values).encode(errors="replace"))
    logger.info(f"Wrote {path}")
