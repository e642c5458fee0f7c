import io
import json
import re
import subprocess
import sys
import tracemalloc
from itertools import repeat

import pytest

from adv_mask_mt.cli.main import main
from adv_mask_mt.errors import InputError
from adv_mask_mt.evaluation.scores import score
from adv_mask_mt.text.parallel_text import zip_lines
from tests.corpus.helpers import INPUTS, text

REFERENCES = ["The old ice-cream van stops here.", "We have, as ever, lost the key.", "", "Nobody waters the roses."]
HYPOTHESES = ["the old ice-cream van halts here.", "We have, as ever, lost a key.", "Hello.", ""]
TOKENIZED = ["The old van stops here .", "We have , as ever , lost the key ."]
ORDINARY = ["The old van stops here.", "We have, as ever, lost the key."]


@pytest.fixture
def run(tmp_path, capsys):
    def run(hyp, ref, *flags, status=0):
        paths = []
        for name, content in (("hyp", hyp), ("ref", ref)):
            if isinstance(content, list):
                (tmp_path / name).write_bytes(text(content))
                content = tmp_path / name
            paths += [f"--{name}", str(content)]
        assert main(["score", *paths, *flags]) == status
        return capsys.readouterr()

    return run


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [([], []), (["--tokenize", "none"], ["-tok", "none"]), (["--lowercase"], ["-lc", "--chrf-lowercase"])],
)
def test_scores_and_signatures_equal_those_of_the_sacrebleu_command(run, tmp_path, ours, theirs):
    scores = json.loads(run(HYPOTHESES, REFERENCES, "--json", *ours).out)
    command = [sys.executable, "-m", "sacrebleu", tmp_path / "ref", "-i", tmp_path / "hyp", "-m", "bleu", "chrf"]
    expected = json.loads(subprocess.check_output([*command, "-w", "10", *theirs]))
    for mine, other in zip([scores["bleu"], scores["chrf"]], expected, strict=True):
        assert (mine["name"], mine["signature"]) == (other["name"], other["signature"])
        assert 0 < mine["score"] == pytest.approx(other["score"], abs=1e-9)


def test_blocks_that_other_processes_count_add_up_to_the_same_result(run, tmp_path, monkeypatch):
    for name, lines in {"other": HYPOTHESES[::-1], "second": REFERENCES[::-1], "source": REFERENCES}.items():
        (tmp_path / name).write_bytes(text(lines))
    flags = [f"--{flag}={tmp_path / name}" for flag, name in (("hyp", "other"), ("ref", "second"), ("source",) * 2)]
    flags += ["--json", "--lowercase", "--compound-split", "--chrf-word-order=2", "--tokenize=intl"]
    whole = run(HYPOTHESES, REFERENCES, *flags).out
    monkeypatch.setattr("adv_mask_mt.evaluation.scores.BLOCK", 1)
    monkeypatch.setattr("adv_mask_mt.system.workers.count_cores", lambda: 2)
    assert run(HYPOTHESES, REFERENCES, *flags).out == whole
    assert "nrefs:2" in whole


def test_the_plain_output_has_both_scores_with_signatures(run):
    out, err = run(ORDINARY, ORDINARY)
    assert out.startswith("BLEU = 100.00 100.0/100.0/100.0/100.0 (BP = 1.000")
    assert "chrF2 = 100.00\n" in out
    assert out.count("nrefs:1|case:mixed") == 2
    assert err == ""


def test_unequal_line_counts_are_refused(run):
    out, err = run(ORDINARY * 5, ORDINARY * 12, status=2)
    assert out == ""
    assert re.search(r"hyp\D+10\b.*ref\D+24\b", err)
    with pytest.raises(InputError, match=r"\b2\b.*\b4\b"):
        score(ORDINARY, REFERENCES)


def test_files_of_unequal_length_are_refused_before_any_scoring(run, monkeypatch):
    monkeypatch.setattr("adv_mask_mt.evaluation.counts.Scorer.count_line", None)
    run(ORDINARY * 2, ORDINARY, status=2)


def test_a_far_longer_input_is_refused_without_being_read(run, monkeypatch):
    stream = io.BytesIO(b"a\n" * 1_000_000)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(stream))
    assert "standard input" in run("-", ["a"], status=2).err
    assert stream.tell() < 300_000
    with pytest.raises(InputError, match="endless"):
        list(zip_lines([("one", ["a"]), ("endless", repeat("a"))]))


def test_any_number_of_blank_lines_may_end_a_file_unless_text_follows(run):
    longer = ORDINARY + [""] * 100_005
    out, err = run(ORDINARY, longer)
    assert "BLEU = 100.00" in out
    assert len(err.splitlines()) == 1 and "100005" in err
    run(ORDINARY, [*longer, "More."], status=2)


def test_memory_does_not_grow_with_the_lines():
    tracemalloc.start()
    try:
        score(ORDINARY[:1] * 300, ORDINARY[1:] * 300)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 1_000_000  # sacrebleu's corpus_score takes 3 MB


def test_a_blank_last_translation_still_counts(run):
    assert json.loads(run([ORDINARY[0], ""], ORDINARY, "--json").out)["bleu"]["score"] < 30


def test_empty_references_are_refused(run):
    assert "/ref" in run([], [], status=2).err


@pytest.mark.parametrize(
    "name",
    [
        *("crlf.de", "cr_only.de", "no_final_newline.de", "trailing_blank_lines.de", "gzipped.de.gz", "utf16.de"),
        *("bom.de", "stray_cr.de", "line_separator.de"),
    ],
)
def test_the_way_of_saving_changes_no_score(run, name):
    clean = INPUTS / "clean.de"
    assert run(INPUTS / name, clean).out == run(clean, INPUTS / name).out == run(clean, clean).out


def test_a_named_encoding_reads_legacy_files_and_never_garbles_a_utf8_one(run):
    legacy, flags = INPUTS / "windows_1252.de", ("--encoding", "windows-1252")
    assert "windows_1252.de, line 1" in run(INPUTS / "clean.de", legacy, status=2).err
    assert "clean.de: " in run(INPUTS / "clean.de", legacy, *flags, status=2).err
    assert "BLEU = 100.00" in run(INPUTS / "bom.de", legacy, *flags).out


def test_decomposed_accents_are_not_changed_but_are_pointed_out(run):
    out, err = run(INPUTS / "clean.de", INPUTS / "nfd.de")
    assert "BLEU = 100.00" not in out
    assert "NFC" in err


@pytest.mark.parametrize(
    ("hyp", "ref", "flags", "warning"),
    [
        ([ORDINARY[0], "We ha@@ ve lost the key."], ORDINARY, [], "hypotheses.*@@.*line 2"),
        (ORDINARY, ["▁The ▁old ▁v an.", "▁We."], [], "references.*▁.*line 1"),
        (ORDINARY, TOKENIZED, ["--tokenize", "none"], "translate --tokenized"),
        (TOKENIZED, ORDINARY, [], "hypotheses.*tokenised.*references"),
        (TOKENIZED, TOKENIZED, [], "--tokenize none"),
        ([line.lower() for line in ORDINARY], ORDINARY, [], "--lowercase"),
    ],
)
def test_text_that_would_give_a_misleading_score_draws_a_warning(run, hyp, ref, flags, warning):
    assert re.search(warning, run(hyp, ref, *flags).err)


def test_tokenised_scoring_of_tokenised_text_draws_none(run):
    assert run(TOKENIZED, TOKENIZED, "--tokenize", "none").err == ""


@pytest.mark.parametrize("hyphen", ["-", " @-@ "])
def test_compound_splitting_credits_the_parts_of_a_hyphenated_word(hyphen):
    hyp, ref = ["ein sehr kalter Eis-Kaffee steht da"], [f"ein sehr kalter Eis{hyphen}Tee steht da"]
    bleu = score(hyp, ref, tokenize="none", compound_split=True).bleu
    assert bleu.name == "compound-split BLEU"
    assert bleu.score == pytest.approx(100 * (7 / 8 * 5 / 7 * 3 / 6 * 2 / 5) ** 0.25)


def test_hypotheses_may_come_from_a_pipe(run, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text(ORDINARY))))
    assert "BLEU = 100.00" in run("-", ORDINARY).out


def test_scoring_imports_nothing_heavy_even_to_test_two_systems():
    script = (
        "import sys; sys.modules.update(dict.fromkeys(['torch', 'fairseq', 'scipy', 'matplotlib', 'jinja2'])); "
        "from adv_mask_mt.cli.main import main; sys.exit(main(sys.argv[1:]))"
    )
    files = ["--hyp", INPUTS / "clean.de", INPUTS / "nfd.de", "--ref", INPUTS / "clean.de"]
    assert subprocess.run([sys.executable, "-c", script, "score", *files]).returncode == 0
