"""What the translator's safeguards gain and cost, and how well its confidence ranks translations.

    OMP_NUM_THREADS=1 python benchmarks/real_text.py MODEL test.de test.en --other news.de news.en

Each text is translated twice, line by line: by the beam search alone, and as `translate --no-split` does.
"""

import time
from argparse import ArgumentParser
from pathlib import Path

from sacrebleu import sentence_chrf
from scipy.stats import mannwhitneyu, spearmanr

import adv_mask_mt
from adv_mask_mt.evaluation.scores import score
from adv_mask_mt.text.reader import read_lines
from adv_mask_mt.translate.translator import Translator


def search_alone(translator: Translator, sources: list[str]) -> list[str]:
    beams = dict(translator.engine.search([translator.knowledge.encode(line) for line in sources]))
    return [translator.knowledge.decode(beams[index][0].pieces) for index in range(len(sources))]


def measure(translator: Translator, source: Path, reference: Path) -> tuple[list[float], list[float]]:
    """Print the figures of one text. Return each line's confidence and its chrF."""
    sources, references = list(read_lines(source)), list(read_lines(reference))
    began = time.process_time()
    plain = search_alone(translator, sources)
    between = time.process_time()
    found = [best for [best] in translator.search(sources, split=False)]
    seconds = between - began, time.process_time() - between
    print(source.name)
    for name, lines, cpu in zip(("search", "translate"), (plain, [each.text for each in found]), seconds, strict=True):
        scores = score(lines, references, sources=sources)
        print(f"  {name:9}  BLEU {scores.bleu.score:.2f}  chrF {scores.chrf.score:.2f}  CPU {cpu:.1f} s")
        print(f"             names {scores.names}  numbers {scores.numbers}")
    confidences = [each.confidence for each in found]
    chrf = [sentence_chrf(each.text, [line]).score for each, line in zip(found, references, strict=True)]
    print(f"  mean confidence {sum(confidences) / len(found):.2f}  Spearman {spearmanr(confidences, chrf)[0]:.2f}")
    print(f"  {sum(each.deserves_a_look for each in found) / len(found):.0%} of the lines deserve a look")
    return confidences, chrf


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    for name in ("model", "source", "reference"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--other", nargs=2, type=Path, metavar="FILE", help="a source and reference of another domain")
    args = parser.parse_args()
    translator = adv_mask_mt.load(args.model, cpu=True)
    confidences, chrf = measure(translator, args.source, args.reference)
    if args.other:
        others, other_chrf = measure(translator, *args.other)
        auroc = mannwhitneyu(confidences, others)[0] / len(confidences) / len(others)
        print(f"both: AUROC {auroc:.3f}  Spearman {spearmanr(confidences + others, chrf + other_chrf)[0]:.2f}")


if __name__ == "__main__":
    main()
