"""Several references and systems, chrF++, and text without spaces. The right values are sacrebleu's."""

import json
from importlib.util import find_spec

import pytest
from sacrebleu.metrics import BLEU, CHRF
from sacrebleu.significance import PairedTest

from adv_mask_mt.cli.main import main
from adv_mask_mt.comparison.earlier import scored_as_before
from adv_mask_mt.corpus.databin import DataBin
from adv_mask_mt.errors import InputError
from adv_mask_mt.evaluation.scores import score
from adv_mask_mt.runs.held_out import read_held_out
from tests.comparison.helpers import REFERENCES, made_up, translations
from tests.corpus.helpers import INPUTS, text

SAMPLES = INPUTS / "scoring"
THAI = ["แมวนอนอยู่บนโต๊ะ", "เด็กสองคนเล่นทราย"], ["แมวนอนอยู่บนเตียง", "เด็กสองคนเล่นน้ำ"]


def lines(name):
    return (SAMPLES / name).read_text(encoding="utf-8").splitlines()


@pytest.fixture
def run(tmp_path, capsys):
    """A list stands for a file of its lines, and a name with a dot for that sample."""

    def run(*words, status=0):
        command = ["score"]
        for number, word in enumerate(words):
            if isinstance(word, list):
                (tmp_path / str(number)).write_bytes(text(word))
                command.append(str(tmp_path / str(number)))
            else:
                command += [str(SAMPLES / each) if "." in each else each for each in word.split()]
        assert main(command) == status
        return capsys.readouterr()

    return run


def figures(output):
    return [round(each["score"], 2) for each in json.loads(output.out).values()]


@pytest.mark.parametrize("references", ["--ref en.ref1 en.ref2", "--ref en.ref1 --ref en.ref2"])
def test_every_reference_counts(run, references):
    output = run("--json --hyp en.hyp", references)
    assert figures(output) == [69.07, 70.39]
    assert output.out.count("nrefs:2") == 2 and not output.err


def test_python_takes_several_references_and_gives_chrf_plus_plus():
    hypotheses, references = lines("en.hyp"), [lines("en.ref1"), ["", *lines("en.ref2")[1:]]]
    scores, chrf = score(hypotheses, references, chrf_word_order=2), CHRF(word_order=2)
    assert scores.bleu.score == BLEU().corpus_score(hypotheses, references).score
    assert (scores.chrf.name, scores.chrf.score) == ("chrF2++", chrf.corpus_score(hypotheses, references).score)
    assert scores.chrf.signature == str(chrf.get_signature())
    with pytest.raises(InputError, match=r"\b3\b.*\b1\b"):
        score(hypotheses, [references[0], ["Short."]])


def test_the_command_gives_chrf_plus_plus(run):
    assert figures(run("--json --hyp en.hyp --ref en.ref1 --chrf-word-order 2"))[1] == 70.75
    assert "--chrf-word-order" in run("--hyp en.hyp --ref en.ref1 --chrf-word-order -1", status=2).err


def test_later_systems_get_the_p_values_of_sacrebleus_paired_bootstrap(run):
    systems, references = [translations(0.2, 1), translations(0.17, 2)], [REFERENCES, translations(0.3, 3)]
    output = run("--json --chrf-word-order 2 --hyp", *systems, "--hyp", systems[0], "--ref", *references)
    first, second, tie = json.loads(output.out)["systems"]
    metrics = {"BLEU": BLEU(), "chrF": CHRF(word_order=2)}
    expected = PairedTest(list(zip("ab", systems, strict=True)), metrics, references, test_type="bs")()[1]
    for ours, theirs in (("bleu", "BLEU"), ("chrf", "chrF2++")):
        assert [first[ours]["score"], second[ours]["score"]] == [each.score for each in expected[theirs]]
        assert 0.001 < second[ours]["p_value"] == expected[theirs][1].p_value
        assert tie[ours]["p_value"] == 1
    assert first == json.loads(run("--json --chrf-word-order 2 --hyp", systems[0], "--ref", *references).out)


def test_the_plain_output_and_the_warnings_name_each_system(run):
    out, err = run("--hyp en.hyp bytes.hyp --ref en.ref1")
    assert out.index("en.hyp") < out.index("BLEU = ") < out.index("bytes.hyp") < out.rindex("BLEU = ")
    assert out.count(" p = 0.") == 2
    assert "bytes.hyp" in err and "line 1" in err and "en.hyp" not in err and len(err.splitlines()) == 1


def test_files_that_cannot_be_scored_together_are_refused(run, tmp_path):
    assert "zh.ref" in run("--hyp en.hyp --ref en.ref1 zh.ref", status=2).err
    assert str(tmp_path / "1") in run("--hyp en.hyp --ref en.ref1", [""] * 3, status=2).err
    assert "--hyp" in run("--hyp - - --ref en.ref1", status=2).err
    assert "zh.ref" in run("--hyp en.hyp --ref en.ref1 --source zh.ref", status=2).err
    assert str(tmp_path / "1") in run("--hyp en.hyp --ref en.ref1 --source", [""] * 3, status=2).err


def test_the_source_adds_names_numbers_and_the_score_of_copying(run):
    sources = ["Anna ist 64 Jahre alt.", "Der Zug nach Bern fährt um 7."]
    references = ["Anna is 64 years old.", "The train to Bern leaves at 7."]
    hypotheses = ["Anna is 63 years old.", "The train to Bern goes at 7."]
    words = "--chrf-word-order 2 --hyp", hypotheses, sources, "--ref", references
    first, second = json.loads(run("--json", *words, "--source", sources).out)["systems"]
    assert first["names"] == second["numbers"] == {"kept": 2, "total": 2, "share": 1}
    assert first["numbers"] == {"kept": 1, "total": 2, "share": 0.5}
    copied = CHRF(word_order=2).corpus_score(sources, [references]).score
    assert first["copied"]["chrf"]["score"] == second["chrf"]["score"] == copied
    assert {key: first[key] for key in ("bleu", "chrf")} == json.loads(run("--json", *words).out)["systems"][0]
    assert all(figure in run(*words, "--source", sources).out for figure in ("50.0%", f"{copied:.2f}."))
    scores = score(hypotheses, references, sources=sources, chrf_word_order=2)
    assert (scores.names.share, scores.numbers.share, scores.copied.chrf.score) == (1, 0.5, copied)
    with pytest.raises(InputError, match=r"\b2\b.*\b1\b"):
        score(hypotheses, references, sources=sources[:1])


def test_decomposed_accents_in_the_source_lose_no_name_and_draw_the_warning(run):
    line = ["Zoë is here at last."]
    output = run("--json --hyp", line, "--ref", line, "--source", ["Zoe\u0308 ist endlich da."])
    assert json.loads(output.out)["names"]["kept"] == 1 and "NFC" in output.err


@pytest.mark.parametrize("language", ["zh", "zh-TW", "zho_Hans", "ZH", "yue"])
def test_chinese_has_its_own_tokeniser(run, language):
    output = run("--json --hyp zh.hyp --ref zh.ref --language", language)
    assert figures(output)[0] == 68.05 and "tok:zh" in output.out and not output.err


@pytest.mark.skipif(bool(find_spec("MeCab")), reason="sacrebleu would use MeCab")
def test_japanese_is_scored_by_character_without_mecab(run):
    assert figures(run("--json --hyp ja.hyp --ref ja.ref --language ja"))[0] == 61.27


@pytest.mark.parametrize(
    ("options", "tokenize"),
    [
        *(({"language": language}, "char") for language in ("th", "khm", "lo", "my", "bo")),
        ({"language": "de-CH"}, "13a"),
        ({"language": "zh", "tokenize": "char"}, "char"),
    ],
)
def test_the_language_chooses_the_tokeniser_unless_one_is_named(options, tokenize):
    bleu = score(*THAI, **options).bleu
    assert f"|tok:{tokenize}|" in bleu.signature
    assert bleu.score == BLEU(tokenize=tokenize).corpus_score(THAI[0], [THAI[1]]).score


@pytest.mark.parametrize("flags", ["", "--tokenize intl", "--language tgt"])
def test_text_without_spaces_never_scores_0_in_silence(run, flags):
    for hypotheses, references in (("zh.hyp", "zh.ref"), ("ja.hyp", "ja.ref"), THAI, (["好。"], ["好。"])):
        assert "--language" in run("--hyp", hypotheses, "--ref", references, flags).err


def test_lines_too_short_for_bleu_draw_a_warning_and_segmented_chinese_none(run):
    assert "--tokenize char" in run("--hyp", ["ሰላም፡ነው።"], "--ref", ["ሰላም፡ነው።"]).err
    segmented = ["面包师 很 早 就 开门 了 。"]
    assert run("--hyp", segmented, "--ref", segmented).err == ""


def held_out(folder, language, references):
    (folder / "text").mkdir()
    for suffix, content in (("en", ["A dog."] * len(references)), (language, references)):
        (folder / "text" / f"test.{suffix}").write_bytes(text(content))
    return read_held_out(DataBin(folder), "test", "en", language)


@pytest.mark.parametrize(
    ("language", "sample", "tokenize"),
    [("zh-TW", "zh.ref", "zh"), ("jpn", "ja.ref", "char"), ("tgt", "zh.ref", "char"), ("tgt", "en.ref1", "13a")],
)
def test_a_comparison_goes_by_the_language_or_else_the_text(tmp_path, language, sample, tokenize):
    assert held_out(tmp_path, language, lines(sample)).scorer.tokenize == tokenize


def test_a_comparison_that_began_with_13a_goes_on_with_it(tmp_path, monkeypatch):
    warnings = []
    monkeypatch.setattr("adv_mask_mt.comparison.earlier.logger.warning", warnings.append)
    chinese = held_out(tmp_path, "zh-TW", lines("zh.ref"))
    assert scored_as_before(chinese, {}, tmp_path).scorer.tokenize == "zh"
    assert scored_as_before(chinese, made_up({"plain": 0.2}).splits, tmp_path).scorer.tokenize == "13a"
    assert len(warnings) == 1 and str(tmp_path) in warnings[0]
