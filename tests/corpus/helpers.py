"""Synthetic text, and archives in the layouts of the named corpora."""

import hashlib
import io
import json
import random
import tarfile
import threading
from contextlib import contextmanager
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np

from adv_mask_mt.text.codec import Codec
from adv_mask_mt.text.subwords import CONTROL_SYMBOLS

INPUTS = Path(__file__).parents[1] / "fixtures" / "inputs"
IWSLT14_TEST_SETS = ["TED.dev2010", "TEDX.dev2012", "TED.tst2010", "TED.tst2011", "TED.tst2012"]
WORDS = [
    pair.split("/")
    for pair in [
        *("Hund/dog", "Katze/cat", "Haus/house", "Bäume/trees", "Straße/street", "grün/green", "klein/small"),
        *("sieht/sees", "hört/hears", "malt/paints", "heute/today", "oft/often", "und/and", "Eis-Tee/ice-tea"),
    ]
]


def synthetic_pairs(count, seed=0):
    """German and English nonsense, word for word."""
    rng = random.Random(seed)
    sentences = (zip(*rng.choices(WORDS, k=rng.randint(5, 9)), strict=True) for _ in range(count))
    return [(f"Ja, {' '.join(de)}.", f"Yes, {' '.join(en)}.") for de, en in sentences]


def text(lines):
    return "".join(f"{line}\n" for line in lines).encode()


def lines_of(path):
    return path.read_bytes().decode().split("\n")[:-1]


def write_pairs(prefix, pairs, langs=("de", "en")):
    for side, lang in enumerate(langs):
        Path(f"{prefix}.{lang}").write_bytes(text(pair[side] for pair in pairs))
    return prefix


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def figures(data):
    return json.loads((data / "manifest.json").read_text())["splits"]


def stored_pieces(data, split, lang):
    """The sentences of a binary file, as lists of pieces."""
    symbols = [*CONTROL_SYMBOLS, *(line.split(" ")[0] for line in lines_of(data / f"dict.{lang}.txt"))]
    [path] = data.glob(f"{split}.*.{lang}.bin")
    sentences = [[]]
    for index in np.fromfile(path, "<u2").tolist():
        if symbols[index] == "</s>":
            sentences.append([])
        else:
            sentences[-1].append(symbols[index])
    return sentences[:-1]


def stored_text(data, split):
    """The pairs of a split's binary files."""
    codec = Codec.load(data)
    sides = (stored_pieces(data, split, lang) for lang in (codec.source_lang, codec.target_lang))
    return list(zip(*(map(codec.decode_target, side) for side in sides), strict=True))


def write_tar(path, members):
    with tarfile.open(path, "w:gz", compresslevel=1) as tar:
        for name, content in members.items():
            info = tarfile.TarInfo(name)
            info.size = len(content)
            tar.addfile(info, io.BytesIO(content))
    return path


def sgml(lines):
    return text(["<doc>", *(f'<seg id="{i}"> {line} </seg>' for i, line in enumerate(lines, 1)), "</doc>"])


def iwslt14_members(train, test):
    """`test` is spread over the five test sets."""
    members = {}
    for side, lang in enumerate(("de", "en")):
        talk = ["<url>talk.html</url>", "<keywords>a, b</keywords>", "<talkid>1</talkid>"]
        talk += [f"<title>{train[0][side]}</title>", f"<description>{train[1][side]}</description>"]
        members[f"de-en/train.tags.de-en.{lang}"] = text([*talk, *(pair[side] for pair in train[2:])])
        for name, part in zip(IWSLT14_TEST_SETS, np.array_split(range(len(test)), 5), strict=True):
            members[f"de-en/IWSLT14.{name}.de-en.{lang}.xml"] = sgml(test[i][side] for i in part)
    return members


def wmt14_archives(train, valid, test):
    """The members of each archive. `train` is spread over the three training corpora."""

    def both(prefix, pairs):
        return {f"{prefix}.{lang}": text(pair[side] for pair in pairs) for side, lang in enumerate(("de", "en"))}

    return {
        "training-parallel-europarl-v7.tgz": both("training/europarl-v7.de-en", train[0::3]),
        "training-parallel-commoncrawl.tgz": both("commoncrawl.de-en", train[1::3]),
        "training-parallel-nc-v9.tgz": both("training/news-commentary-v9.de-en", train[2::3]),
        "dev.tgz": both("dev/newstest2013", valid),
        "test-full.tgz": {
            "test-full/newstest2014-deen-ref.de.sgm": sgml(de for de, _ in test),
            "test-full/newstest2014-deen-src.en.sgm": sgml(en for _, en in test),
        },
    }


def write_archives(folder, archives):
    folder.mkdir(exist_ok=True)
    for name, members in archives.items():
        write_tar(folder / name, members)
    return folder


def checksum_flags(folder):
    return [f"--checksum={p.name}=sha256:{hashlib.sha256(p.read_bytes()).hexdigest()}" for p in folder.iterdir()]


@contextmanager
def serve(folder):
    """Serve a folder on the loopback interface. Yields its address, and the list of paths asked for."""
    requests = []

    class Handler(SimpleHTTPRequestHandler):
        def __init__(self, *args):
            super().__init__(*args, directory=folder)

        def do_GET(self):
            requests.append(self.path)
            super().do_GET()

        def log_message(self, *args):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", requests
        finally:
            server.shutdown()
