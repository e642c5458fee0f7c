import random

import pysubs2
import pytest

from adv_mask_mt.errors import InputError
from tests.corpus.helpers import INPUTS
from tests.translate.documents.helpers import opened, same, saying, shuffling, sources, text_of, translated

FILM = (INPUTS / "documents" / "film.srt").read_text(encoding="utf-8")
SRT = """7
00:00:01,200 --> 00:00:03,900 X1:10 X2:20
{\\an8}<i>Zwei Hunde spielen im
Schnee vor dem <font color="red">Haus</font>.</i>

8
00:00:04,000 --> 00:00:05,000

9
00:00:05,000 --> 00:00:06,000
<i>- Kommst du
- Ja & nein.</i>
10
00:00:07,000 --> 00:00:08,000
1984
"""
VTT = """WEBVTT - ein film

STYLE
::cue { color: red }

NOTE eine notiz

anfang
00:01.000 --> 00:02.000 line:0 align:start
<v Anna>hund &amp; <c.rot>katze</c> <00:01.500>spielen</v> <v Ben>ja

NOTE noch eine

00:03.000 --> 00:04.000
ende"""


def timings(text):
    return [(cue.start, cue.end) for cue in pysubs2.SSAFile.from_string(text)]


def test_a_film_keeps_its_timings():
    result = text_of("film.srt", FILM)
    assert result == FILM.upper()
    assert timings(result) == [(1200, 3900), (4500, 7000)]


def test_two_lines_are_one_sentence_unless_another_person_speaks():
    assert sources("a.srt", SRT) == ["Zwei Hunde spielen im Schnee vor dem ¤Haus¤.", "- Kommst du", "- Ja & nein."]
    assert sources("a.srt", FILM.replace("Eine", "[Musik]\nEine"))[:2] == ["[Musik]", "Eine Frau liest ein Buch."]
    places = [entry.place for entry in translated("a.srt", SRT).entries]
    assert places == ["cue 7 at 00:00:01,200", *["cue 9 at 00:00:05,000"] * 2]


@pytest.mark.parametrize(
    ("answer", "lines"),
    [
        ("aa bb cc dd", "aa bb\ncc dd"),
        ("aa bb cc, dd ee ff gg hh", "aa bb cc,\ndd ee ff gg hh"),
        ("aa", "aa"),
        ("犬が雪で遊ぶ", "犬が雪\nで遊ぶ"),
        ("1 --> 2", "1 →\n2"),
    ],
)
def test_a_translation_is_broken_about_where_its_source_was(answer, lines):
    timing = "1\n00:00:01,000 --> 00:00:02,000\n"
    assert text_of("a.srt", f"{timing}ein hund\nim schnee\n", saying(answer)) == f"{timing}{lines}\n"


def film(*cues):
    return "\n".join(f"{n}\n00:00:0{n},000 --> 00:00:0{n},900\n{text}\n" for n, text in enumerate(cues, 1))


@pytest.mark.parametrize(
    ("cues", "expected"),
    [
        (["Er hat ein\nBuch", "gelesen.", "Gut."], ["Er hat ein Buch gelesen.", "Gut."]),
        (["<i>Er sagt...</i>", "<i>...nichts.</i>"], ["Er sagt nichts."]),
        (["Wenn er kommt,", "Anna, gehe ich."], ["Wenn er kommt, Anna, gehe ich."]),
        (["Drei Jahre später", "Wo warst du?"], None),
        (["ja.", "nein."], None),
        (["Er kommt,", "- Nein."], None),
        (["ohne", "jedes", "zeichen"], None),
        (["<v A>Er sagt", "<v B>nichts."], ["Er sagt", "nichts."]),
        (["Er <b>sagt</b> es", "nicht."], ["Er ¤sagt¤ es", "nicht."]),
    ],
)
def test_a_sentence_that_clearly_runs_on_into_the_next_cue_is_whole(cues, expected):
    assert sources("a.srt", film(*cues)) == (expected or cues)
    assert text_of("a.srt", film(*cues), same) == film(*cues)


@pytest.mark.parametrize(
    ("answer", "cues"),
    [("aa bb cc dd ee ff.", ["<i>aa bb\ncc dd...</i>", "<i>ee ff.</i>"]), ("aa", ["<i>aa...</i>", "<i></i>"])],
)
def test_each_cue_gets_its_share_of_a_sentence_and_keeps_its_own_markup(answer, cues):
    source = film("<i>er hat\nein buch...</i>", "<i>gelesen.</i>")
    assert text_of("a.srt", source, saying(answer)) == film(*cues)


def test_webvtt_keeps_its_notes_names_settings_and_voices():
    expected = VTT.replace("hund", "HUND").replace("katze", "KATZE").replace("spielen", "SPIELEN")
    assert text_of("a.vtt", VTT) == expected.replace(">ja", ">JA").replace("ende", "ENDE")


@pytest.mark.parametrize(("name", "text"), [("a.srt", SRT), ("a.VTT", VTT)])
@pytest.mark.parametrize(
    "saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n"), lambda text: text.replace("\n", "\r")]
)
def test_marks_and_line_ends_stay(name, text, saved):
    assert text_of(name, saved(text), same) == saved(text)
    assert text_of(name, saved(text)) == saved(text_of(name, text))


def test_other_encodings_are_read_as_for_lines():
    text = FILM.replace("Buch", "Märchen")
    assert text_of("a.srt", text.encode("utf-16")) == "\ufeff" + text.upper()
    assert text_of("a.srt", text.encode("cp1252"), encoding="cp1252") == text.upper()
    with pytest.raises(InputError, match=r"line 3.*--encoding"):
        opened("a.srt", text.encode("cp1252"))


@pytest.mark.parametrize("seed", range(10))
def test_any_order_of_words_and_tags_keeps_the_cues(seed):
    for name, text in (("a.srt", SRT), ("a.vtt", VTT)):
        result = text_of(name, text, shuffling(random.Random(seed)))
        assert timings(result) == timings(text)
        assert (result.count("<"), result.count("\n\n")) == (text.count("<"), text.count("\n\n"))


@pytest.mark.parametrize(
    ("text", "named"), [("Ein Hund.\n", "a.srt: "), (FILM.replace("00:00:04,500", "4 s"), "line 6")]
)
def test_a_damaged_file_is_refused(text, named):
    with pytest.raises(InputError, match=named):
        opened("a.srt", text)
