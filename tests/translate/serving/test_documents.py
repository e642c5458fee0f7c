import pytest
from hypothesis import given
from hypothesis import strategies as st

from adv_mask_mt.translate.serving.documents import from_html


def shouted(markup):
    document = from_html(markup)
    return document.join([segment.text.upper() for segment in document.segments])


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("ein <B title='a>b'>hund</B >, 12 <br/>da", "EIN <B title='a>b'>HUND</B >, 12 <br/>DA"),
        (
            "<!doctype html>\r\n<p>\n  zwei\n  zeilen\n</p><!-- so -->",
            "<!doctype html>\r\n<p>\n  ZWEI ZEILEN\n</p><!-- so -->",
        ),
        ("m&auml;dchen &amp; &lt;b&gt;<i>&nbsp;</i>", "MÄDCHEN &amp; &lt;B&gt;<i>&nbsp;</i>"),
        ("a < b", "A &lt; B"),
        (
            "<script>if (a<b) go()</script><code>x <b>y</b></code>z",
            "<script>if (a<b) go()</script><code>x <b>y</b></code>Z",
        ),
        ('<span translate="no">a<span>b</span>c</span>d', '<span translate="no">a<span>b</span>c</span>D'),
        ('<img class="x notranslate">a<b translate=no />b', '<img class="x notranslate">A<b translate=no />B'),
        ("<b>a</b>&nbsp;b c &#160;<i>d</i>", "<b>A</b>&nbsp;B C &#160;<i>D</i>"),
        ("<p translate=no>a<p>b</p>c", "<p translate=no>a<p>B</p>C"),
        ("<ul><li class=notranslate>a<ul><li>b</ul>c</ul>d", "<ul><li class=notranslate>a<ul><li>b</ul>c</ul>D"),
        ("a<!-- never ended", "A<!-- never ended"),
        pytest.param("a" + "<a " * 6000, "A" + "<a " * 6000, id="tags that never end"),
        ("<![if x]>a<![odd]>b", "<![if x]>A<![odd]>B"),
    ],
)
def test_html_keeps_its_markup_and_a_translation_stays_text(markup, expected):
    assert shouted(markup) == expected


@given(st.lists(st.sampled_from([*"<>/!-[]?&#;=\"' \n\r", "1", "<b>", "</b>", "<script>", "<![", "x"])).map("".join))
def test_broken_html_loses_no_digit(markup):
    markup = markup.replace("&#", "& #")
    assert shouted(markup).count("1") == markup.count("1")
