"""HTML, and with it what all formats share: whole sentences, and a valid result for any order of the codes."""

from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree

from adv_mask_mt.errors import InputError
from tests.translate.documents.helpers import opened, same, saying, shuffling, sources, text_of, translated

CASES = [
    ("ein <B class='a>b'>hund</B >, 12 <br/>da", "EIN <B class='a>b'>HUND</B >, 12 <br/>DA"),
    (
        "<!doctype html>\r\n<p>\n  zwei\n  zeilen\n</p><!-- so -->",
        "<!doctype html>\r\n<p>\n  ZWEI ZEILEN\n</p><!-- so -->",
    ),
    ("\ufeffm&auml;dchen &amp; &lt;b&gt;<i>&nbsp;</i>", "\ufeffMÄDCHEN &amp; &lt;B&gt;<i>&nbsp;</i>"),
    ("a < b", "A &lt; B"),
    (
        "<script>if (a<b) go()</script><code>x <b>y</b></code> z",
        "<script>if (a<b) go()</script><code>x <b>y</b></code> Z",
    ),
    ('<span translate="no">a<span>b</span>c</span> d', '<span translate="no">a<span>b</span>c</span> D'),
    ("<div translate=no>a <p translate=yes>b</p></div>", "<div translate=no>a <p translate=yes>B</p></div>"),
    (
        '<img class="x notranslate" alt=a>a <b translate=no /> b',
        '<img class="x notranslate" alt=a>A <b translate=no />B',
    ),
    ("<b>a</b>&nbsp;b c &#160;<i>d</i>", "<b>A</b>&nbsp;B C &nbsp;<i>D</i>"),
    ("<p translate=no>a<p>b</p>c", "<p translate=no>a<p>B</p>C"),
    ("<ul><li class=notranslate>a<ul><li>b</ul>c</ul>d", "<ul><li class=notranslate>a<ul><li>b</ul>c</ul>D"),
    ("<p translate=no>a<div>b</div>", "<p translate=no>a<div>B</div>"),
    ("<dl><dt translate=no>a<dd>b</dl>", "<dl><dt translate=no>a<dd>B</dl>"),
    (
        "<tr><th translate=no><p>a<td>b<tr translate=no><td>c<tr><td>d",
        "<tr><th translate=no><p>a<td>B<tr translate=no><td>c<tr><td>D",
    ),
    ("<textarea placeholder=a>b</textarea>", '<textarea placeholder="A">b</textarea>'),
    ("a {{ b|c('&') }} {% if d > 1 %}e{% endif %}", "A {{ b|c('&') }} {% if d > 1 %}E{% endif %}"),
    ("a<!-- never ended", "A<!-- never ended"),
    pytest.param("a" + "<a " * 6000, "A" + "<a " * 6000, id="tags that never end"),
    ("<![if x]>a<![odd]> b", "<![if x]>A<![odd]> B"),
    (
        "<img src=a alt='ein \"hund\"'><a href=b title=c>d</a>",
        '<img src=a alt="EIN &quot;HUND&quot;"><a href=b title="C">D</a>',
    ),
    ("<input type=submit value=los><input value=x>", '<input type=submit value="LOS"><input value=x>'),
    (
        "<meta name=description content=a><meta name=b content=c>",
        '<meta name=description content="A"><meta name=b content=c>',
    ),
    ("<html lang=de-CH><title>a</title><pre>b</pre>", '<html lang="en"><title>A</title><pre>b</pre>'),
    ("<b>E</b>in hund", "<b>EIN</b> HUND"),
    ("a <b>b <i>c</b> d</i> e", "A <b>B <i>C</b> D</i> E"),
]


@pytest.mark.parametrize(("markup", "expected"), CASES)
def test_only_the_text_changes(markup, expected):
    assert text_of("a.html", markup) == expected
    assert text_of("a.html", markup, same) == markup


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("<p><b>Ein <a href=x>roter </a>Hund</b></p>", ["Ein ¤roter¤ Hund"]),
        ("Mit <code>ls <b>-l</b></code> und 3 m<sup>2</sup>.", ["Mit ¤ und 3 ¤."]),
        ("Er trinkt H<sub>2</sub>O ohne CO<sub>2</sub>.", ["Er trinkt ¤ ohne ¤."]),
        ("<b>1.</b> Er hat <b>3</b> Hunde<i>.</i> Sie nicht.", ["Er hat ¤3¤ Hunde¤.¤ Sie nicht."]),
        ("Er drückt <button>Start</button> und <svg><use href=a /></svg> dazu.", ["Er drückt ¤Start¤ und ¤ dazu."]),
        ("<label>Name</label> <button>Senden</button>", ["Name", "Senden"]),
        ("<span>Hunde</span><span>Katzen</span>", ["Hunde", "Katzen"]),
        ("<span>Zwei </span><span>Katzen</span>", ["¤Zwei¤ ¤Katzen¤"]),
        ("Ein Hund läuft über die<br>\n Wiese.", ["Ein Hund läuft über die Wiese."]),
        (
            "Hof Müller<br>Am Bach 3<br>Er ist offen.<br>Bis bald!",
            ["Hof Müller", "Am Bach 3", "Er ist offen.", "Bis bald!"],
        ),
        ("<a href=1>Start</a> | <a href=2>Preise</a>", ["Start", "Preise"]),
        ("<img src=a> Auf <img src=b> klicken <img src=c>", ["Auf ¤ klicken"]),
        ("<td>Hund<td>12<td>Hund", ["Hund"]),
    ],
)
def test_a_sentence_is_one_segment_and_nothing_else_is(markup, expected):
    assert sources("a.html", markup) == expected


@pytest.mark.parametrize(
    ("answer", "expected", "mended"),
    [
        ("{2}b{3} x {0}a{1}", "<a>b</a> x <b>a</b>", False),
        ("x {0} a {1} y {2} b {3}", "x <b>a</b> y <a>b</a>", False),
        ("x {1}a{0} {2}b{3}", "x <b>a</b> <a>b</a>", True),
        ("{0}x {2}a{1} b{3}", "<b>x</b> a <a>b</a>", True),
        ("{0}x{1} {2}{3}a b", "<b>x</b> <a>a</a> b", True),
        ("{0}x{1} a b.{2}{3}", "<b>x</b> a <a>b</a>.", True),
        ("<i>&\x01 {0}a{1} {2}b{3}", "&lt;i&gt;&amp; <b>a</b> <a>b</a>", False),
    ],
)
def test_pairs_follow_their_words_and_a_wrong_order_is_mended_with_a_doubt(answer, expected, mended):
    data, [entry] = translated("a.html", "u <b>v</b> w <a>x</a> z", saying(answer))
    assert data.decode() == expected
    assert entry.doubts == ("markup",) * mended


def test_a_footnote_follows_its_word_and_a_unit_is_a_word():
    [segment] = opened("a.html", "Ein Raum<sup>1</sup> mit 3 m<sup>2</sup>.<a href=x>[2]</a> Gut.").segments
    assert [span.kind for span in segment.protected] == ["mark", "word", "mark"]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_place_is_the_line_of_the_first_word(end):
    entries = translated("a.html", "<p>a\n<p>\n\n b\n<img alt=c>".replace("\n", end)).entries
    assert [each.place for each in entries] == ["line 1", "line 4", "line 5, alt"]
    with pytest.raises(InputError, match="line 3"):
        opened("a.html", f"a{end}{end}ä".encode("cp1252"))


def test_a_link_does_not_move_into_another():
    markup = "a <a href=1>b</a> c <a href=2>42</a> d"
    assert text_of("a.html", markup, saying("x {0}y {2} z{1}.")) == "x <a href=1>y  z</a> <a href=2>42</a>."


def test_text_that_gets_no_translation_stays():
    assert text_of("a.html", "<p>a <b>b</b></p>", saying("{0}{1}")) == "<p>a <b>b</b></p>"


def test_a_page_keeps_the_encoding_that_it_declares():
    page = '<meta charset="ISO-8859-1"><script>"ä"</script>Bär „x“'.encode("cp1252")
    assert opened("a.html", page).segments[0].text == "Bär „x“"
    assert translated("a.html", page, saying("é Ж")).data.endswith(b'"\xe4"</script>\xe9 &#1046;')
    with pytest.raises(InputError, match=r"a\.html, line 2.*--encoding"):
        opened("a.html", b"<p>\nB\xe4r")


LEAVES = st.sampled_from(
    ["ein ", "Hund", " ", ". ", "12", "<br/>", "<img/>", "<code>x</code>", "<!--c-->", "犬", "<u> </u>", " m"]
)
TREES = st.recursive(
    LEAVES,
    lambda inner: st.builds("<{0}>{1}</{0}>".format, st.sampled_from("abip"), st.lists(inner, max_size=4).map("".join)),
    max_leaves=12,
)


@settings(max_examples=100, deadline=None)
@given(st.lists(TREES, max_size=5).map("".join), st.randoms(use_true_random=True))
def test_any_order_gives_well_formed_markup_with_every_tag_and_letter(markup, random):
    result = text_of("a.xhtml", markup, shuffling(random))
    before, after = (etree.fromstring(f"<div>{each}</div>") for each in (markup, result))
    assert Counter(each.tag for each in after.iter()) == Counter(each.tag for each in before.iter())
    assert len(after.xpath("//a//a")) <= len(before.xpath("//a//a"))
    letters = [sorted("".join("".join(each.itertext()).upper().split())) for each in (before, after)]
    assert letters[0] == letters[1]


@given(st.lists(st.sampled_from([*"<>/!-[]?&#;=\"' \n\r", "1", "<b>", "</b>", "<script>", "<![", "x"])).map("".join))
def test_broken_html_loses_no_digit(markup):
    markup = markup.replace("&#", "& #")
    assert text_of("a.html", markup).count("1") == markup.count("1")
