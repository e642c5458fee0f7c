"""`adv-mask-mt serve`"""

import logging
import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from asyncio import CancelledError
from importlib.util import find_spec
from ipaddress import ip_address
from pathlib import Path

from adv_mask_mt.cli.flags import Once, add_engine_arguments, add_team_arguments
from adv_mask_mt.errors import InputError

logger = logging.getLogger(__name__)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL", help="a run, one checkpoint of it, or an export")
    parser.add_argument("--host", default="127.0.0.1", help="default: 127.0.0.1, which only this machine can reach")
    parser.add_argument("--port", type=int, default=5000, help="default: 5000; 0 takes any free port")
    sites = "a site whose pages may call the server, such as https://example.org, or * for all; may be repeated"
    parser.add_argument("--allow-origin", action="append", default=[], type=_origin, metavar="ORIGIN", help=sites)
    add_team_arguments(parser)
    saved = "a .csv or .tsv table in which to save corrected translations; they are used at once"
    parser.add_argument("--corrections", action=Once, type=Path, metavar="FILE", help=saved)
    add_engine_arguments(parser)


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
    from adv_mask_mt.translate.serving.api import make_app
    from adv_mask_mt.translate.serving.corrections import Corrections
    from adv_mask_mt.translate.serving.server import listen, make_server

    with listen(args.host, args.port) as listener:  # first, since a model takes seconds to load
        model = ModelFolder.open(args.model)
        translator = load_translator(
            model, beam=args.beam, cpu=args.cpu, engine=args.engine, memory=args.memory, glossary=args.glossary
        )
        corrections = args.corrections and Corrections(args.corrections, translator.languages)
        logger.info(f"Translating with {translator.description}")
        host, port = listener.getsockname()[:2]
        if not (loopback := ip_address(host).is_loopback):
            use = "use it and save corrections" if corrections else "use it"
            logger.warning(f"warning: the server asks for no key, so anyone who can reach this machine can {use}")
        beam = args.beam or model.decoding.beam
        server = make_server(make_app(translator, beam, args.allow_origin, loopback, corrections))
        logger.info(f"Serving at http://{f'[{host}]' if ':' in host else host}:{port}/ until Ctrl-C")
        # Log neither the requests that a stop cuts short, nor the translator's warnings, which quote users' text.
        logging.getLogger("uvicorn.error").addFilter(lambda record: CancelledError not in (record.exc_info or ()))
        logging.getLogger("uvicorn.error").setLevel(logging.WARNING)
        logging.getLogger("adv_mask_mt").setLevel(logging.ERROR)
        server.run([listener])
