"""What `report` concludes from a run's measurements, and how its page fits a screen."""

import json
import random
from dataclasses import replace

import pytest

from adv_mask_mt.evaluation.counts import Scorer
from adv_mask_mt.evaluation.kept import Kept
from adv_mask_mt.reports.pages import write_page
from adv_mask_mt.reports.run_page import RunFacts, StageFacts
from adv_mask_mt.reports.verdict import judge
from adv_mask_mt.runs.history import History
from adv_mask_mt.runs.validation import Sample, Validation
from adv_mask_mt.translate.doubts import EXPLANATIONS
from adv_mask_mt.translate.segments import Hypothesis
from tests.comparison.helpers import Page
from tests.translate.serving.test_page import browser  # noqa: F401


def scored(right, shared=0.0, pairs=100, seed=1):
    """Synthetic pairs. The model gets `right` of the words right, and the source has `shared` of them."""
    rng, samples = random.Random(seed), []

    def words(letters):
        return ["".join(rng.choices(letters, k=5)) for _ in range(20)]

    def mixed(reference, share, letters):
        return " ".join(pair[rng.random() >= share] for pair in zip(reference, words(letters), strict=True))

    for line in range(pairs):
        reference = words("abcdefghij")
        source, text = mixed(reference, shared, "αβγδεζ"), mixed(reference, right, "abcdefghij")
        samples.append(Sample(line + 1, source, text, " ".join(reference), Hypothesis(text, -1.0)))
    return Validation(samples, pairs, False, Scorer())


def curve(*scores, noise=0.5):
    """A point every 100 updates and 60 seconds, after a start at the time 1,000."""
    entries = [{"kind": "start", "update": 0, "time": 1000}]
    for number, chrf in enumerate(scores, 1):
        parts = [chrf + 5 * (part - 4.5) + noise * (-1) ** part * (number == len(scores)) for part in range(10)]
        figures = {"chrf": chrf, "pairs": 200, "parts": parts}
        entries.append({"kind": "chrf", "update": 100 * number, "time": 1000 + 60 * number, **figures})
    return History(json.loads(json.dumps(entries)))


@pytest.mark.parametrize(
    ("right", "shared", "quality"), [(0.6, 0.2, "clear"), (0.1, 0, "slight"), (0.3, 0.7, "none"), (0, 0, "none")]
)
def test_a_model_must_beat_both_copying_and_ignoring_its_source(right, shared, quality):
    assert judge(scored(right, shared), None, curve(), "planned").quality == quality


@pytest.mark.parametrize(
    ("on_training", "history", "ending", "answers"),
    [
        (0.9, curve(20, 30, 34, 36), "planned", ("rising", "yes")),
        (0.9, curve(20, 36, 36, 36.5), "planned", ("level", "yes")),
        (0.9, curve(20, 36, 35, 33), "planned", ("level", "yes")),
        (0.9, curve(20, 35, 36, 36, noise=4), "planned", ("unknown", "yes")),
        (0.9, curve(36), "planned", ("unknown", "yes")),
        (0.9, curve(20, 30), "unfinished", ("unfinished", "yes")),
        (0.5, curve(), "planned", ("underfitted", "later")),
        (0.5, curve(20, 20), "planned", ("underfitted", "later")),
        (0.5, curve(), "patience", ("stopped", "unknown")),
        (0.56, curve(), "planned", ("unknown", "unknown")),
    ],
)
def test_time_and_pairs_are_judged_by_the_curve_and_the_gap(on_training, history, ending, answers):
    verdict = judge(scored(0.5), scored(on_training, seed=2), history, ending)
    assert (verdict.more_time, verdict.more_pairs) == answers


def test_a_model_that_is_right_everywhere_is_not_underfitted():
    assert judge(scored(1), scored(1, seed=2), curve(100, 100), "planned").more_time == "level"


def test_a_handful_of_pairs_tells_nothing():
    verdict = judge(scored(0.9, pairs=5), scored(1), curve(20, 30), "planned")
    assert {verdict.quality, verdict.more_time, verdict.more_pairs} == {"unknown"}


@pytest.mark.parametrize(
    ("flags", "concluded", "ending"),
    [
        ({"max-update": ["200"]}, False, "planned"),
        ({"max-update": ["900"]}, False, "unfinished"),
        ({"max-update": ["900"], "patience": ["3"]}, True, "patience"),
        ({"max-update": ["900"], "max-epoch": ["3"]}, False, "planned"),
    ],
)
def test_why_a_stage_ended(flags, concluded, ending):
    assert StageFacts("", flags, curve(20, 30)).ending(concluded) == ending


STAGES = [
    StageFacts("reverse", {"source-lang": ["en"], "target-lang": ["de"]}, curve(15, 25)),
    StageFacts("synthetic", {"lines": ["9"]}, History([])),
    StageFacts("", {}, curve(30, 36)),
]
FACTS = RunFacts("auto", STAGES, {"train": 5000}, None)


def test_the_stages_curves_follow_each_other_in_time():
    assert FACTS.chrf_by_time == {"reverse: en to de": [(60, 15), (120, 25)], "": [(180, 30), (240, 36)]}


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    validation, doubted = scored(0.5), Hypothesis("", -1.0)
    doubted.doubts = ("number",)
    texts = {"source": "Anna 64 " + "x" * 300, "translation": "<b>Anna</b> 63", "reference": "Anna 64"}
    validation.samples[0] = replace(validation.samples[0], hypothesis=doubted, **texts)
    assert (validation.names, validation.numbers) == (Kept(1, 1), Kept(0, 1))
    verdict = judge(validation, scored(0.9), STAGES[-1].history, "planned")
    path, translator = tmp_path_factory.mktemp("page") / "report.html", {"languages": ["de", "en"], "description": ""}
    write_page(
        path, "run.html", name="run", facts=FACTS, translator=translator, verdict=verdict, explanations=EXPLANATIONS
    )
    return path


def test_a_sample_shows_its_doubts_and_stays_text(page):
    assert Page(page).text.count(EXPLANATIONS["number"]) == 1 and "b" not in Page(page).tags


@pytest.mark.system
@pytest.mark.parametrize(("width", "height"), [(1280, 720), (360, 740)])
def test_the_answers_come_first_and_nothing_is_wider_than_the_screen(browser, page, width, height):  # noqa: F811
    size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
    browser.get(page.as_uri())
    edges = "[...document.querySelectorAll('main *:not(svg *)')].map(e => e.getBoundingClientRect().x + e.scrollWidth)"
    assert max(browser.execute_script(f"return {edges}")) <= width
    answers = [browser.find_element("id", name) for name in ("quality", "time", "pairs")]
    assert [each.get_attribute("class") for each in answers] == ["clear", "rising", "yes"]
    assert all(each.rect["y"] < height for each in answers)
    assert browser.find_element("css selector", "svg").rect["width"] > 300
