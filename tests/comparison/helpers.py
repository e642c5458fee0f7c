"""Made-up results, waiting for a log, and reading a page as a browser would."""

import random
import time
from functools import cache
from html.parser import HTMLParser

from adv_mask_mt.comparison.results import Outcome, Results, packed
from adv_mask_mt.corpus.synthetic import sentence_pairs
from adv_mask_mt.evaluation.counts import Scorer
from adv_mask_mt.runs.held_out import HeldOut

SOURCES, REFERENCES = map(list, zip(*sentence_pairs(40), strict=True))
MARKUP = "<script>alert(1)<script>"  # with no slash, so that it can name a file


def translations(error_rate, seed):
    rng = random.Random(f"{error_rate} {seed}")
    return [" ".join("x" if rng.random() < error_rate else word for word in line.split()) for line in REFERENCES]


@cache
def scores_at(error_rate, seed):
    return packed(Scorer().count(translations(error_rate, seed), REFERENCES))


def made_up(error_rates, seeds=(1, 2, 3), split="test", pairing=None):
    """Results of recipes that get the given shares of their words wrong, and twice as many on the noisy source.

    With no `pairing` they are as the first release stored them, with no validation loss either.
    """
    held_out = HeldOut(split, {"clean": SOURCES, "noisy": SOURCES}, REFERENCES, False, Scorer())
    results = Results(
        {"languages": ["de", "en"], "sha256": {"train.bin": "0"}}, {}, splits={split: held_out.identity()}
    )
    for name, rate in error_rates.items():
        results.recipes[name] = {"train": {"max-update": ["100"]}, "on-gpu": {}, "translate": {"beam": 5}}
        for seed in seeds:
            scores = {split: {"clean": scores_at(rate, seed), "noisy": scores_at(2 * rate, seed)}}
            curve = [(50, 4.0 + rate), (100, 3.0 + rate + seed / 100)]
            loss = round(curve[-1][1], 3) if pairing else None
            curves = {"train": curve, "valid": curve}
            results.runs[name, seed] = Outcome(
                name, seed, 100, 60.0 * seed, "a core", curves, loss, pairing, scores=scores
            )
    return results


def wait_for(text, path, seconds=300):
    deadline = time.monotonic() + seconds
    while not (path.exists() and text in path.read_text()):
        assert time.monotonic() < deadline, f"{path} never said {text}"
        time.sleep(0.02)


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.text = [], [], ""
        self.feed(path.read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name.endswith(("href", "src"))]

    def handle_data(self, data):
        self.text += data

    def is_inert(self):
        """It runs nothing and fetches nothing."""
        active = {"script", "link", "img", "iframe"}.intersection(self.tags)
        return not active and all(link.startswith("#") for link in self.links) and "url(" not in self.text
