"""Sentences a second through `adv-mask-mt serve`, for one client and for many, each sending one sentence at a time.

    python benchmarks/serve_speed.py MODEL SOURCE_TEXT [--lines 256] [--clients 16] [--engine NAME]

It fails if a request does, or if any translation differs from that of `adv-mask-mt translate`.
"""

import argparse
import json
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

from adv_mask_mt.text.reader import read_lines

PROGRAM = (sys.executable, "-m", "adv_mask_mt")
WARM_UP_LINES = 16


def measure(url: str, lines: list[str], clients: int) -> tuple[list[str], float]:
    """Return the translations, and the sentences a second."""
    fetch = build_opener(ProxyHandler({})).open
    with fetch(f"{url}languages") as response:
        pair = {"source": "auto", "target": json.load(response)[0]["targets"][0]}

    def translate(line: str) -> str:
        with fetch(f"{url}translate", json.dumps({"q": line, **pair}).encode()) as response:
            return str(json.load(response)["translatedText"])

    start = time.perf_counter()
    with ThreadPoolExecutor(clients) as pool:
        translations = list(pool.map(translate, lines))
    return translations, len(lines) / (time.perf_counter() - start)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model")
    parser.add_argument("text", type=Path)
    parser.add_argument("--lines", type=int, default=256)
    parser.add_argument("--clients", type=int, default=16)
    parser.add_argument("--engine", help="default: as for `translate`")
    args = parser.parse_args()
    model = [args.model, "--engine", args.engine] if args.engine else [args.model]
    lines = list(islice(read_lines(args.text), args.lines))
    text = "".join(f"{line}\n" for line in lines)
    expected = subprocess.check_output([*PROGRAM, "translate", *model], input=text, encoding="utf-8").split("\n")

    speeds, wrong = [], 0
    with subprocess.Popen([*PROGRAM, "serve", *model, "--port", "0"], stderr=subprocess.PIPE, text=True) as server:
        try:
            url = next(found[0] for line in server.stderr or () if (found := re.search(r"http://\S+", line)))
            measure(url, lines[:WARM_UP_LINES], args.clients)
            for clients in (1, args.clients):
                translations, speed = measure(url, lines, clients)
                differing = sum(ours != theirs for ours, theirs in zip(translations, expected[:-1], strict=True))
                print(f"{clients:>3} at once: {speed:6.1f} sentences/s, {differing} of {len(lines)} differ")
                speeds.append(speed)
                wrong += differing
        finally:
            server.terminate()
    print(f"{speeds[1] / speeds[0]:.2f} times as fast")
    return int(wrong > 0)


if __name__ == "__main__":
    sys.exit(main())
