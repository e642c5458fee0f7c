import random
import re

import pytest
from lxml import etree

from adv_mask_mt.errors import InputError
from tests.translate.documents.helpers import opened, same, saying, shuffling, sources, text_of

MARKED = '<target state="needs-review-translation" state-qualifier="mt-suggestion">'
TAGGED = (
    'ein <g id="1">roter</g> <bpt id="2">&lt;i></bpt>hund<ept id="2">&lt;/i></ept> und <x id="3"/> <ph id="4">%s</ph>'
)
SHOUTED = re.sub("ein|roter|h?und", lambda word: word[0].upper(), TAGGED)
SEGMENTS = '<g id="1"><mrk mtype="seg" mid="1">{}</mrk> <mrk mtype="seg" mid="2">{}</mrk></g>'.format
SEGMENTED = f"<source>a. b.</source><seg-source>{SEGMENTS('a.', 'b.')}</seg-source>"


def first_version(units, languages='source-language="de" target-language="en"'):
    file = f'<file original="a" datatype="plaintext" {languages}><body>{units}</body></file>'
    return f'<xliff xmlns="urn:oasis:names:tc:xliff:document:1.2" version="1.2">{file}</xliff>'


def second_version(units, languages='srcLang="de" trgLang="en"'):
    file = f'<file id="f">{units}</file>'
    return f'<xliff xmlns="urn:oasis:names:tc:xliff:document:2.0" version="2.0" {languages}>{file}</xliff>'


def unit(inside, attributes=""):
    return first_version(f'<trans-unit id="u"{attributes}>{inside}</trans-unit>')


def canonical(text):
    return etree.tostring(etree.fromstring(text.encode()), method="c14n")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            "<source>a &amp; b</source><note>n</note>",
            f"<source>a &amp; b</source>{MARKED}A &amp; B</target><note>n</note>",
        ),
        ("<source><![CDATA[a]]></source><target/>", f"<source>a</source>{MARKED}A</target>"),
        ('<source>a</source><target state="new">a</target>', f"<source>a</source>{MARKED}A</target>"),
        ("<source>a</source><target>a</target>", None),
        ('<source>a</source><target state="new">b</target>', None),
        (
            f"<source>{TAGGED}</source>",
            f"<source>{TAGGED}</source>{MARKED}{SHOUTED}</target>",
        ),
        (
            '<source>a <mrk mtype="protected">b</mrk></source>',
            f'<source>a <mrk mtype="protected">b</mrk></source>{MARKED}A <mrk mtype="protected">b</mrk></target>',
        ),
        (SEGMENTED, f"{SEGMENTED}{MARKED}{SEGMENTS('A.', 'B.')}</target>"),
        (f"{SEGMENTED}<target>{SEGMENTS('x.', '')}</target>", f"{SEGMENTED}{MARKED}{SEGMENTS('x.', 'B.')}</target>"),
    ],
)
def test_version_1_gets_its_missing_targets_marked_for_review(before, after):
    assert canonical(text_of("a.xlf", unit(before))) == canonical(unit(after or before))


def test_what_is_not_to_be_translated_is_left():
    assert not sources(
        "a.xlf", first_version('<group translate="no"><trans-unit><source>a</source></trans-unit></group>')
    )
    marked = 'a <sm id="m" translate="no"/>b<em startRef="m"/> c <mrk id="n" translate="no">d</mrk>'
    assert sources("a.xlf", second_version(f"<unit><segment><source>{marked}</source></segment></unit>")) == ["a ¤ c ¤"]


def test_version_2_is_filled_segment_by_segment_and_gets_its_language():
    done = (
        '<segment state="final"><source>a</source><target>b</target></segment><ignorable><source> </source></ignorable>'
    )
    source = '<source>c <pc id="1">d</pc> <ph id="2"/></source>'
    target = '<target><ph id="2"/> <pc id="1">x</pc></target>'
    new = f'<segment state="initial" subState="mt:needs-review">{source}{target}</segment>'
    before = second_version(f'<unit id="u">{done}<segment>{source}</segment></unit>', 'srcLang="de"')
    after = text_of("a.xliff", before, saying("{2} {0}x{1}"))
    assert canonical(after) == canonical(second_version(f'<unit id="u">{done}{new}</unit>'))
    assert not sources("a.xliff", text_of("a.xliff", before, same))


@pytest.mark.parametrize("seed", range(10))
def test_any_order_gives_each_code_once_and_each_start_before_its_end(seed):
    result = text_of("a.xlf", unit(f"<source>{TAGGED}</source>"), shuffling(random.Random(seed)))
    names = [
        etree.QName(each).localname for each in etree.fromstring(result.encode()).find(".//{*}target").iterdescendants()
    ]
    assert sorted(names) == ["bpt", "ept", "g", "ph", "x"]
    assert names.index("bpt") < names.index("ept")


@pytest.mark.parametrize(
    ("text", "named"),
    [
        (first_version("", 'target-language="fr"'), "into fr"),
        ("<tmx/>", "<tmx>"),
        (unit("<source>a"), "not valid XML"),
        ('<!DOCTYPE xliff [<!ENTITY e "a">]>' + unit("<source>&e;</source>"), "&e;"),
    ],
)
def test_a_damaged_file_or_one_for_another_language_is_refused(text, named):
    with pytest.raises(InputError, match=f"a.xlf.*{named}"):
        opened("a.xlf", text)
