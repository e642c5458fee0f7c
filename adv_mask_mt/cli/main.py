"""Entry point of `adv-mask-mt`.

Each command is a module with `add_arguments(parser)` and `run(args)`. Only the chosen one is imported, and it imports
torch no earlier than `run`, so `--help` answers at once.
"""

import argparse
import atexit
import gc
import importlib
import io
import logging
import os
import sys
from collections.abc import Sequence
from keyword import iskeyword
from typing import Any

from adv_mask_mt import __version__
from adv_mask_mt.errors import InputError
from adv_mask_mt.system.distribution import LIGHT, NEEDS_FULL, naming_the_full_package
from adv_mask_mt.system.messages import suggestion
from adv_mask_mt.system.signals import exit_status, interruptible
from adv_mask_mt.system.storage import writing

COMMANDS = {
    "demo": "train and score a small translator on synthetic text, with no network",
    "prepare": "turn parallel text into training data",
    "import": "make a model of a public translator, or of a stock fairseq checkpoint",
    "train": "train a translator, fine-tune one, or resume a run",
    "recipes": "list the recipes, or show one in full",
    "translate": "translate text, a line out for each line in",
    "back-translate": "make synthetic pairs from prepared monolingual text",
    "score": "compute BLEU and chrF",
    "compare": "train several recipes with several seeds, and test their differences",
    "report": "write a page that shows a run: curves, scores, settings and sample translations",
    "masks": "write a page that shows what a run's policy hides",
    "export": "write a self-contained model for inference",
    "serve": "translate over HTTP, with a page and the LibreTranslate API",
    "causal": "train and use a tagger of causes and effects",
}
LIGHT_COMMANDS = ("translate", "serve", "score")


def parse(argv: Sequence[str]) -> argparse.Namespace:
    """Parse a command line. A command that sets the default `passed_on` receives unknown flags there."""
    parser = argparse.ArgumentParser(prog="adv-mask-mt", description="Train translators against learned source masks.")
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        if name in argv[:1]:
            if LIGHT and name not in LIGHT_COMMANDS:
                command.exit(2, f"{command.prog}: error: {NEEDS_FULL}\n")
            module = importlib.import_module(f"adv_mask_mt.cli.{name.replace('-', '_')}{'_' * iskeyword(name)}")
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    args, unknown = parser.parse_known_args(argv)
    if "passed_on" in args:
        args.passed_on = unknown
    elif unknown:
        command = getattr(args, "parser", commands.choices[argv[0]])  # a step of `causal` has its own
        hint = suggestion(unknown[0], command._option_string_actions)
        command.error(f"unrecognized arguments: {' '.join(unknown)}.{hint}")
    return args


def show_messages() -> None:
    """Print the package's notices and warnings on standard error, which keeps standard output for results."""
    logging.basicConfig(format="%(message)s")  # or else importing fairseq turns on every library's notices
    logger = logging.getLogger("adv_mask_mt")
    logger.handlers = [logging.StreamHandler(sys.stderr)]
    logger.setLevel(logging.INFO)
    logger.propagate = False


class _StandardOutput(io.FileIO):
    def write(self, data: Any) -> int:
        try:
            with writing("standard output"):
                return super().write(data)
        except OSError:  # Python flushes once more as it exits, and that must not fail too
            os.dup2(os.open(os.devnull, os.O_WRONLY), self.fileno())
            raise


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status: 2, with one message, for bad input or a failed write."""
    args = parse(sys.argv[1:] if argv is None else argv)
    show_messages()
    if argv is None and sys.stdout:  # run as a program, so the process and its standard output are ours
        atexit.register(gc.freeze)  # or Python ends by searching every library's objects for garbage
        buffer = io.BufferedWriter(_StandardOutput(sys.stdout.fileno(), "w", closefd=False))
        sys.stdout = io.TextIOWrapper(buffer, sys.stdout.encoding, sys.stdout.errors, line_buffering=True)
    try:
        with interruptible(), naming_the_full_package():
            return args.run(args) or 0
    except BrokenPipeError:  # the reader left, as `head` does
        return 141  # as after SIGPIPE, which Windows lacks
    except (InputError, OSError) as error:
        print(f"adv-mask-mt {args.command}: error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt as interrupt:
        return exit_status(interrupt)
