"""What people type, through a model that knows a few words."""

import pickle
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from adv_mask_mt.model.profile import Profile, WordFilter
from adv_mask_mt.translate.doubts import EXPLANATIONS
from adv_mask_mt.translate.segments import Span
from tests.translate.conftest import TAUGHT
from tests.translate.scripted import GERMAN, result_of, scripted


@pytest.mark.parametrize(
    "line", ["4", "7.450.300", "—", "* * *", "🎈🎈", "٣٫٥", "https://a.example/7.jpg", "{n}: %s", "<br/>", "A380"]
)
def test_a_line_with_nothing_to_translate_stays_as_it_is(own, line):
    [[found]] = own.search([line])
    assert (found.text, found.confidence, found.doubts, own.engine.read) == (line, 1, (), [])


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("    Ein Hund liest.", "    A dog reads."),
        ("Ein Hund\tEine Frau\t\t12\t", "A dog\tA woman\t\t12\t"),
        ("3. Ein Hund liest.", "3. A dog reads."),
        ("> > - [x] Ein Hund", "> > - [x] A dog"),
        ("B. Ein Hund liest.", "B. A dog reads."),
        ("a. Ein Hund liest.", "a. A dog reads."),
        ("2.1.3 Ein Hund", "2.1.3 A dog"),
        ("•Ein Hund", "•A dog"),
        ("٣) Ein Hund", "٣) A dog"),
        ("„Ein Hund liest.“", "„A dog reads.“"),
        ("«Ein Hund liest. Eine Frau liest.» (Ein Buch!)", "«A dog reads. A woman reads.» (A book!)"),
        ("Eine Frau sagt: „Ein Hund liest“.", "A woman says: „A dog reads“."),
        ('Eine Frau sagt: "Ein Hund liest".', 'A woman says: "A dog reads".'),
        ("Eine Frau (mit Hund) liest.", "A woman (with dog) reads."),
        ("Ein Hund liest 💦", "A dog reads 💦"),
        ("Ein Hund 👩‍👩‍👧 liest 👍🏽.", "A dog 👩‍👩‍👧 reads 👍🏽."),
        ("Ein Hu\u00adnd sieht ein Bu\u200bch\u202c.", "A dog sees a book."),
        ("Ein Hund gibt’s.", "A dog exists."),
        ("EINE FRAU SIEHT EINE STRASSE.", "A WOMAN SEES A STREET."),
        ("EINE FRAU SIEHT EINE STRAßE.", "A WOMAN SEES A STREET."),
        ("Eine Frau LIEST ein Buch.", "A woman reads a book."),
        ("Hund", "dog"),
        ("Ein Hund liest:", "A dog reads:"),
        ("-Ein Hund liest...", "-A dog reads..."),
        ("...mit Hund", "...with dog"),
        ("\x1b[32mEin Hund\x1b[0m", "\x1b[32mA dog\x1b[0m"),
        ("Ein Hund liest?", "A dog reads?"),
        ("Eine Frau liest. ein Hund sieht ein Buch.Ein Hund liest.", "A woman reads. a dog sees a book. A dog reads."),
        ("<p>Ein Hund liest.<br>Eine Frau liest.</p>", "<p>A dog reads.<br>A woman reads.</p>"),
        ("Eine Frau hat ein <b>Buch</b> <i>gesehen</i>.", "A woman has <i>seen</i> a <b>book</b>."),
        ("Eine Frau hat [b]ein Buch[/b] gesehen.", "A woman has seen [b]a book[/b]."),
        ("Eine Frau hat [ein Buch](b_(c).html) gesehen.", "A woman has seen [a book](b_(c).html)."),
        (r"Ein Hund liest.\nEine Frau liest.", r"A dog reads.\nA woman reads."),
        ("<details open>Ein Hund</details>", "<details open>A dog</details>"),
        ('Ein <a href="x">Hund <b>mit</b> Buch</a> liest.', 'A <a href="x">dog <b>with</b> book</a> reads.'),
    ],
)
def test_the_model_gets_a_plain_sentence_and_the_rest_comes_back(untaught, taught, line, expected):
    for translator in (untaught, taught):
        result = result_of(translator, line)
        assert (result.text, result.doubts) == (expected, ())
        assert all(result.text.startswith(each.translation, each.start) for each in result.sentences)


@pytest.mark.parametrize(
    ("kept", "doubt"),
    [
        *((each, "number") for each in ("64", "10:30", "1990–1995", "3.5.2020")),
        *((each, "name") for each in ("Tilvane Orbeck", "Velmstadt")),
        *(
            (each, "placed")
            for each in ("A380", "COVID-19", "x86", "{{gast.vorname}}", "%1$s", "%(n)d", "${n}", "<name>")
        ),
        *((each, "placed") for each in ("https://a.example/b_(c)?d=1", "a.b@c.example", "@anna", "b.pdf", "/usr/bin")),
        *((each, "placed") for each in ("東京", "Привет мир", "user_id", ":gast", "12-AB3", "A4-b")),
        *((each, "placed") for each in ("Buch.de", "README.md", "t.co/ab", "o'velm@c.example", "192.168.178.100")),
        *((each, "placed") for each in ("src/main/app.py", "../bilder/hund", r"\\nas\bilder", r"C:\neu\texte")),
    ],
)
def test_what_must_survive_comes_out_once_and_draws_a_doubt_if_it_was_forced_in(untaught, taught, kept, doubt):
    line, expected = f"Eine Frau hat in {kept} ein Buch gesehen.", f"A woman has seen in {kept} a book."
    forced, copied = result_of(untaught, line), result_of(taught, line)
    assert (forced.text, forced.doubts) == (expected, (doubt,))
    assert (copied.text, copied.doubts) == (expected, ())
    assert forced.deserves_a_look and doubt in EXPLANATIONS


def test_more_spans_than_placeholders_all_survive(taught):
    line = " und ".join(f"{{p{number}}}" for number in range(20))
    assert taught.translate([line]) == [line.replace("und", "and")]


def test_subword_nmt_has_the_same_guarantee(tmp_path):
    translator = scripted(tmp_path, scheme="subword-nmt")
    assert translator.translate(["Ein Hund sieht 東京 und {x} 💦"]) == ["A dog sees 東京 and {x} 💦"]


def test_an_address_keeps_its_case_in_capitals(untaught):
    assert untaught.translate(["EIN HUND LIEST https://a.example/Ab"]) == ["A DOG READS https://a.example/Ab"]


@pytest.mark.parametrize("small", ["5 km", "iVelm"])
def test_a_word_that_is_never_in_capitals_leaves_the_others_readable(taught, small):
    assert taught.translate([f"EIN HUND SIEHT {small}."]) == [f"A DOG SEES {small}."]


def test_short_words_in_capitals_are_recased_in_a_phrase_but_not_alone(taught):
    assert taught.translate(["Eine Frau MIT HUND", "Eine Frau MIT"]) == ["A woman with dog", "A woman thing"]


def test_cherokee_is_not_taken_for_capitals(tmp_path):
    translator = scripted(tmp_path, languages=("chr", "en"), text="ᎠᏍᎦᏯ ᎡᎦ")
    assert translator.translate(["ᎠᏍᎦᏯ."]) == ["thing."] and translator.engine.read == ["ᎠᏍᎦᏯ."]


def test_a_joiner_stays_in_a_language_that_spells_with_it(tmp_path):
    translator = scripted(tmp_path, languages=("fa", "en"), text="می\u200cروم")
    translator.translate(["\u200fمی\u200cروم"])
    assert translator.engine.read == ["می\u200cروم"]


@pytest.mark.parametrize(
    ("target", "profile", "line"),
    [
        ("ru", None, "Ein Hund sieht Tilvane."),  # it must be spelt anew
        ("en", replace(TAUGHT, words=(WordFilter.of([*GERMAN.split(), "tilvane"]),)), "Ein Hund sieht Tilvane."),
        ("en", None, "Ein Hund sieht ein Tilvane."),  # a German noun
    ],
)
def test_not_every_capitalised_word_is_a_name(tmp_path, target, profile, line):
    assert scripted(tmp_path, profile, ("de", target)).translate([line])[0].endswith("thing.")


@pytest.mark.parametrize(
    ("line", "beam", "expected", "doubts"),
    [
        ("Ein Buch mit 64.", ["A book with 63.", "One book with 64."], "One book with 64.", ()),
        ("Ein Buch mit 64.", ["63 in a book.", "A book."], "64 in a book.", ("number",)),
        ("Ein Buch mit 64.", ["18 books with 64."], "18 books with 64.", ("number",)),
        ("Ein Buch mit 3,5.", ["A book with 35."], "A book with 3.5.", ()),
        ("Ein Buch mit 385.", ["A book with 385 385."], "A book with 385.", ("number",)),
        ("Ein Buch mit 3,5.", ["3, a book with 3.5.", "A book with 3.5."], "A book with 3.5.", ()),
        ("Ein Buch mit 3:2.", ["A book with 3 and 2.", "A book with 2:3.", "Book with 3 2."], "Book with 3:2.", ()),
        ("Ein Buch mit 3:2.", ["A book with 3 and 2."], "A book with 3:2.", ("number",)),
        ("Orbeck-Velmstadt liest.", ["Orbeck and Velmstadt.", "Orbeck-Velmstadt."], "Orbeck-Velmstadt.", ()),
        ("Ein Hund (rot) liest.", ["A dog red) reads.", "A (red) dog reads."], "A (red) dog reads.", ()),
        ("Ein Hund (rot) liest.", ["A dog red) reads."], "A dog red) reads.", ("markup",)),
        ("14 Hund liest.", ["dog reads."], "14 dog reads.", ("number",)),
        ("Ein Hund sieht Orbeck.", ["Orbek sees a dog."], "Orbeck sees a dog.", ("name",)),
        ("Ein Hund sieht Orbeck.", ["A dog sees orbeck."], "A dog sees Orbeck.", ()),
        ("Hund", ["Dog dog dog.", "A dog."], "A dog", ()),
        ("Hund", ["A dog dog."], "A dog", ("loop",)),
        ("Eine Frau mit Hund.", ["A woman with a dog with a dog with a dog."], "A woman with a dog.", ("loop",)),
        ("Eine Frau mit Hund.", ["A red red dog."], "A red red dog.", ()),
        ("Ein rot rot rot Hund.", ["A red red red dog."], "A red red red dog.", ()),
        ("Ein Hund liest und eine Frau sieht ein Buch in Straße.", ["A dog."], "A dog.", ("length",)),
    ],
)
def test_the_best_hypothesis_with_no_fault_wins_or_else_the_best_is_mended(own, line, beam, expected, doubts):
    own.engine.beams[line] = beam
    result = result_of(own, line)
    assert (result.text, result.doubts) == (expected, doubts)


@pytest.mark.parametrize(
    ("line", "opens_with_names", "kept"),
    [
        ("Lantern sieht ein Buch.", True, True),
        ("Lantern sieht ein Buch.", False, False),
        ("Lantern Orbeck sieht ein Buch.", False, True),
        ("Frau sieht Lantern.", False, True),
        ("Eine Frau Sieht Lantern", True, False),
        ("EINE FRAU SIEHT LANTERN", True, False),
    ],
)
def test_a_capital_makes_no_name_where_a_common_word_has_one_too(tmp_path, line, opens_with_names, kept):
    translator = scripted(tmp_path, replace(TAUGHT, opens_with_names=opens_with_names), text="lantern")
    assert ("lantern" in translator.translate([line])[0].lower()) == kept


@pytest.mark.parametrize(
    ("line", "expected"),
    [("UE", "UE"), ("Ein Hund sieht UE.", "A dog sees UE."), ("Ein Hund sieht O'Velm.", "A dog sees O'Velm.")],
)
def test_an_acronym_and_a_name_with_an_apostrophe_stay_whole(untaught, line, expected):
    assert untaught.translate([line]) == [expected]


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("A tilvane sees Tilvane.", "A tilvane sees Tilvane."),
        ("A dog sees Tilvanessa Tilvanessa.", "A dog sees Tilvanessa."),
    ],
)
def test_a_doubled_name_goes_with_its_ending_and_a_common_word_like_it_stays(tmp_path, written, expected):
    translator = scripted(tmp_path, replace(TAUGHT, placeholders=False, inflects_names=True))
    translator.engine.beams["Ein Hund sieht Tilvane."] = [written]
    assert translator.translate(["Ein Hund sieht Tilvane."]) == [expected]


@pytest.mark.parametrize(("word", "typed"), [("كتاب", "كِتَـاب"), ("ספר", "סֵפֶר"), ("замок", "за́мок")])
def test_vowel_points_that_the_model_never_saw_do_not_hide_a_word(tmp_path, word, typed):
    translator = scripted(tmp_path, text=word)
    assert translator.translate([typed]) == ["thing"] and translator.engine.read == [word]


@pytest.mark.parametrize("line", ["շունը կարդում է:", "ውሻው ያነባል::"])
def test_a_full_stop_that_is_typed_as_colons_ends_a_sentence(tmp_path, line):
    translator = scripted(tmp_path, text=line)
    translator.engine.beams[line] = ["A dog reads."]
    assert translator.translate([line]) == ["A dog reads."]


def test_capitals_follow_the_target_language_and_need_two_letters(tmp_path):
    translator = scripted(tmp_path, languages=("de", "tr"))
    assert translator.translate(["EIN HUND MIT BUCH", "A"]) == ["A DOG WİTH BOOK", "thing"]


def test_half_a_character_and_a_stray_placeholder_are_never_written(own):
    pieces = ["<0xE6>", "▁A", "<0x9D>", "▁", "<0xE6>", "<0x9D>", "▁", "<0x01>", "▁dog"]
    own.engine.codec = type("Broken", (), {"subwords": own.engine.codec.subwords, "encode_source": lambda _: pieces})
    assert own.translate(["Ein Hund"]) == ["A dog"]


def test_a_source_language_with_no_end_marks_gets_those_of_the_target(tmp_path):
    assert scripted(tmp_path, Profile(adds_end_marks=True)).translate(["Ein Hund liest"]) == ["A dog reads."]


def test_tokenized_text_is_neither_prepared_nor_mended(own):
    own.engine.beams["- 64 HUND"] = ["dog dog dog .", "64 dog"]
    assert own.translate(["- 64 HUND"], tokenized=True) == ["dog dog dog ."]


def test_protected_spans_leave_the_sentence_whole_and_report_their_places(untaught):
    spans = Span(14, 15, kind="open"), Span(15, 18, "Tome"), Span(18, 19, kind="close"), Span(27, 28, kind="mark")
    result = result_of(untaught, "Eine Frau hat [abc] gesehen*.", *spans)
    assert result.text == "A woman has seen [Tome]*."
    assert [result.text[start:end] for start, end in result.placed] == ["[", "Tome", "]", "*"]


def test_confidence_falls_with_unseen_words_and_a_line_has_that_of_its_weakest_sentence(taught):
    lines = ["Ein Hund liest ein Buch.", "Ein Hund qwzx ein Buch.", "Ein zxqv qwzx vbnm kjhg."]
    good, fair, bad, both = (each for [each] in taught.search([*lines, " ".join(lines)]))
    assert 1 > good.confidence > fair.confidence > bad.confidence == both.confidence > 0
    assert not good.deserves_a_look and bad.deserves_a_look and "unseen" in bad.doubts
    assert pickle.loads(pickle.dumps(bad)).doubts == bad.doubts


PARTS = [
    "Hund",
    "HUND",
    "Orbeck",
    "64",
    "3,5",
    "<b>",
    "</b>",
    "<br>",
    "{x}",
    "💦",
    "東",
    "\U000f0001",
    "ŉ",
    *" \t.„“(*-\x01",
]


@settings(deadline=None)
@given(st.lists(st.sampled_from(PARTS), max_size=12), st.booleans())
def test_any_mixture_keeps_each_tag_placeholder_and_emoji_once(untaught, taught, parts, copies):
    line = "".join(parts)
    [text] = (taught if copies else untaught).translate([line])
    for kept in ("<b>", "</b>", "<br>", "{x}", "💦", "東", "\U000f0001"):
        assert text.count(kept) == line.count(kept)
