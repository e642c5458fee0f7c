"""`adv-mask-mt serve`"""

import logging
import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from importlib.util import find_spec
from pathlib import Path

from adv_mask_mt.errors import InputError

logger = logging.getLogger(__name__)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL", help="a run, one checkpoint of it, or an export")
    parser.add_argument("--host", default="127.0.0.1", help="default: 127.0.0.1, which only this machine can reach")
    parser.add_argument("--port", type=int, default=5000, help="default: 5000; 0 takes any free port")
    parser.add_argument(
        "--allow-origin",
        action="append",
        default=[],
        type=_origin,
        metavar="ORIGIN",
        help="a site whose pages may call the server, such as https://example.org, or * for all; may be repeated",
    )
    parser.add_argument("--beam", type=int, metavar="N", help="beam size (default: the recipe's)")
    parser.add_argument("--engine", choices=["fairseq", "ctranslate2"], help="default: as for `translate`")
    parser.add_argument("--cpu", action="store_true", help="do not use a GPU")


def _origin(text: str) -> str:
    """Spell an origin as browsers send it."""
    if not re.fullmatch(r"\*|null|https?://[^/\s*]+", origin := text.lower().rstrip("/")):
        raise ArgumentTypeError(f"{text} is not a scheme and a host, such as https://example.org")
    return origin


def run(args: Namespace) -> None:
    if missing := [name for name in ("fastapi", "uvicorn", "python_multipart") if find_spec(name) is None]:
        raise InputError(
            f"the server needs the extra `serve`, and {missing[0]} is missing. "
            "In a clone of adv_mask_mt, run: uv pip install '.[serve]'"
        )

    from adv_mask_mt.convert.loading import load_translator
    from adv_mask_mt.model.folder import ModelFolder
    from adv_mask_mt.translate.serving.server import listen, serve

    with listen(args.host, args.port) as listener:  # first, since a model takes seconds to load
        model = ModelFolder.open(args.model)
        translator = load_translator(model, beam=args.beam, cpu=args.cpu, engine=args.engine)
        logger.info(f"Translating with {translator.description}")
        serve(translator, args.beam or model.decoding.beam, listener, args.allow_origin)
