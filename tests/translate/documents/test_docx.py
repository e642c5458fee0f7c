import io
import random
from collections import Counter

import docx
import pytest
from docx.opc.packuri import PackURI
from docx.opc.part import Part
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from lxml import etree

from adv_mask_mt.errors import InputError
from adv_mask_mt.translate.documents.content import Limits
from tests.translate.documents.helpers import (
    PICTURE,
    opened,
    parts,
    same,
    saying,
    shuffling,
    sources,
    translated,
    zipped,
)

W = {"w": "http://schemas.openxmlformats.org/wordprocessingml/2006/main"}
FOOTNOTES = "application/vnd.openxmlformats-officedocument.wordprocessingml.footnotes+xml"


def run(text, style=""):
    return f'<w:r><w:rPr>{style}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def field(instruction, shown):
    begin, separate, end = (f'<w:r><w:fldChar w:fldCharType="{each}"/></w:r>' for each in ("begin", "separate", "end"))
    return f"{begin}<w:r><w:instrText>{instruction}</w:instrText></w:r>{separate}{shown}{end}"


CHANGE = 'w:author="A" w:date="2024-01-01T00:00:00Z"'
PARAGRAPHS = {
    "Der alte Müller schläft.": [
        run("Der alte Mü"),
        '<w:proofErr w:type="spellStart"/>',
        run("ller", '<w:lang w:val="de-CH"/>'),
        '<w:r><w:lastRenderedPageBreak/><w:t xml:space="preserve"> sch</w:t><w:softHyphen/><w:t>läft.</w:t></w:r>',
    ],
    "Ein ¤roter¤ Hund läuft zur ¤Wiese¤¤ am Bach.": [
        run("Ein ") + run("roter ", "<w:b/>") + run("Hund läuft zur "),
        f'<w:hyperlink w:anchor="a">{run("Wiese", "<w:i/>")}</w:hyperlink>',
        '<w:r><w:footnoteReference w:id="1"/></w:r>' + run(" am Bach."),
    ],
    "Auf Seite ¤ steht ¤mehr¤.": [
        run("Auf Seite ") + field("PAGEREF a", run("drei")) + run(" steht "),
        field('HYPERLINK "https://example.org"', run("mehr", "<w:u w:val='single'/>")) + run("."),
    ],
    "Er kauft ¤¤Birnen¤ ein¤¤.": [
        run("Er kauft ") + f'<w:del w:id="1" {CHANGE}><w:r><w:delText>Äpfel</w:delText></w:r></w:del>',
        f'<w:ins w:id="2" {CHANGE}>{run("Birnen")}</w:ins>',
        run(" e") + '<w:bookmarkStart w:id="3" w:name="a"/><w:bookmarkEnd w:id="3"/>' + run("in."),
        run("geheim", "<w:vanish/>"),
    ],
    "Im Kasten": [
        '<w:r><w:pict xmlns:v="urn:schemas-microsoft-com:vml"><v:shape><v:textbox><w:txbxContent>',
        f"<w:p>{run('Im Kasten')}</w:p></w:txbxContent></v:textbox></v:shape></w:pict></w:r>" + run("Daneben"),
    ],
    "Kapitel": [  # a table of contents, whose field ends in the next paragraph
        field("TOC", "").rpartition("<w:r>")[0],
        f'<w:hyperlink w:anchor="a">{run("Kapitel")}<w:r><w:tab/></w:r>{field("PAGEREF a", run("2"))}</w:hyperlink>',
    ],
    "Name: ¤Frau Roth¤": [
        '<w:r><w:fldChar w:fldCharType="end"/></w:r>' + run("Name: "),
        f'<w:sdt><w:sdtPr><w:id w:val="5"/></w:sdtPr><w:sdtContent>{run("Frau Roth")}</w:sdtContent></w:sdt>',
    ],
}


@pytest.fixture(scope="module")
def letter():
    document = docx.Document()
    for runs in PARAGRAPHS.values():
        paragraph = document.add_paragraph(style="Quote")._p
        paragraph.extend(parse_xml(f"<w:p {nsdecls('w')}>{''.join(runs)}</w:p>"))
    document.add_table(1, 1).cell(0, 0).text = "In der Zelle"
    document.add_picture(io.BytesIO(PICTURE))._inline.docPr.set("descr", "Ein Punkt")
    document.sections[0].header.paragraphs[0].text = "Links oben\tRechts oben"
    note = f'<w:footnote w:id="1"><w:p><w:r><w:footnoteRef/></w:r>{run(" Die Quelle.")}</w:p></w:footnote>'
    notes = f"<w:footnotes {nsdecls('w')}>{note}</w:footnotes>".encode()
    part = Part(PackURI("/word/footnotes.xml"), FOOTNOTES, notes, document.part.package)
    document.part.relate_to(part, docx.opc.constants.RELATIONSHIP_TYPE.FOOTNOTES)
    document.save(file := io.BytesIO())
    return file.getvalue()


def body(data):
    return etree.fromstring(parts(data)["word/document.xml"])


def texts(root, path):
    return root.xpath(f"{path}/text()", namespaces=W)


def test_every_story_is_read_in_whole_sentences(letter):
    others = ["Daneben", "In der Zelle", "Ein Punkt", "Links oben", "Rechts oben", "Die Quelle."]
    assert sorted(sources("a.docx", letter)) == sorted([*PARAGRAPHS, *others])
    places = {entry.source: entry.place for entry in translated("a.docx", letter).entries}
    assert [places[each] for each in others] == [
        "paragraph 5",
        "table",
        "alternative text",
        "header",
        "header",
        "footnote",
    ]


def test_a_translator_that_changes_nothing_changes_no_byte_of_any_part(letter):
    assert parts(translated("a.docx", letter, same).data) == parts(letter)


def test_only_the_text_changes(letter):
    data = translated("a.docx", letter).data
    changed = {name for name, _ in parts(data).items() - parts(letter).items()}
    assert changed == {"word/document.xml", "word/header1.xml", "word/footnotes.xml"}
    document, root = docx.Document(io.BytesIO(data)), body(data)
    first, second, third = document.paragraphs[:3]
    assert ([each.text for each in first.runs], first.style.name) == (["DER ALTE MÜLLER SCHLÄFT."], "Quote")
    assert (second.text, third.text) == ("EIN ROTER HUND LÄUFT ZUR WIESE AM BACH.", "AUF SEITE drei STEHT MEHR.")
    assert document.sections[0].header.paragraphs[0].text == "LINKS OBEN\tRECHTS OBEN"
    styled = {
        "w:r[w:rPr/w:b]": "ROTER",
        "w:hyperlink/w:r[w:rPr/w:i]": "WIESE",
        "w:r[w:rPr/w:u]": "MEHR",
        "w:ins/w:r": "BIRNEN",
    }
    styled |= {"w:txbxContent//w:r": "IM KASTEN", "w:sdtContent/w:r": "FRAU ROTH", "w:r[w:rPr/w:vanish]": "geheim"}
    assert {path: "|".join(texts(root, f"//{path}/w:t")) for path in styled} == styled
    assert texts(root, "//w:delText") == ["Äpfel"]
    assert root.xpath("//@descr") == ["EIN PUNKT"]


def test_styles_and_links_move_with_their_words(letter):
    def reordered(items):
        return saying("To the {2}meadow{3}{4} runs a {0}red{1} dog.")(items) if "Wiese" in items else items

    paragraph = docx.Document(io.BytesIO(translated("a.docx", letter, reordered).data)).paragraphs[1]
    assert paragraph.text == "To the meadow runs a red dog."
    assert [each.text for each in (*paragraph.hyperlinks, *(run for run in paragraph.runs if run.bold))] == [
        "meadow",
        "red",
    ]


@pytest.mark.parametrize("seed", range(8))
def test_any_order_loses_nothing_and_keeps_fields_and_bookmarks_whole(letter, seed):
    before, after = body(letter), body(translated("a.docx", letter, shuffling(random.Random(seed))).data)
    rewritten = ("r", "rPr", "t", "lang", "proofErr", "softHyphen", "lastRenderedPageBreak", "b", "i", "u")
    counts = [Counter(etree.QName(each).localname for each in root.iter()) for root in (before, after)]
    assert counts[0] - Counter(dict.fromkeys(rewritten, 999)) == counts[1] - Counter(dict.fromkeys(rewritten, 999))
    assert after.xpath("//@w:fldCharType", namespaces=W) == before.xpath("//@w:fldCharType", namespaces=W)
    assert after.xpath("//w:bookmarkStart/following::w:bookmarkEnd", namespaces=W)
    assert not after.xpath("//w:ins//w:del | //w:hyperlink//w:footnoteReference | //w:p/w:t", namespaces=W)
    assert Counter("".join(texts(after, "//w:t")).upper().replace(" ", "")) == Counter(
        "".join(texts(before, "//w:t")).upper().replace(" ", "")
    )


ENTITY = b'<!DOCTYPE d [<!ENTITY e SYSTEM "letter.txt">]><d>&e;</d>'
DAMAGE = {
    "cut short": (lambda data: data[:-200], "damaged"),
    "a flipped byte": (lambda data: data[:9000] + bytes([data[9000] ^ 1]) + data[9001:], "damaged"),
    "another archive": (lambda data: zipped({"a.txt": b"a"}), "not a Word document"),
    "a workbook": (lambda data: zipped(parts(data) | {"word/document.xml": b"<workbook/>"}), "not a Word document"),
    "bad XML": (lambda data: zipped(parts(data) | {"word/document.xml": b"<a>"}), "word/document.xml"),
    "an entity": (lambda data: zipped(parts(data) | {"word/document.xml": ENTITY}), "entity &e;"),
    "deep nesting": (lambda data: zipped(parts(data) | {"word/document.xml": b"<a>" * 999 + b"</a>" * 999}), "nesting"),
    "a bomb": (lambda data: zipped(parts(data) | {"word/media/a.bin": bytes(8 << 20)}), "100 times"),
}


@pytest.mark.parametrize("kind", DAMAGE)
def test_a_damaged_document_is_refused_before_it_is_translated(letter, kind):
    damage, cause = DAMAGE[kind]
    with pytest.raises(InputError, match=f"a.docx.*{cause}"):
        opened("a.docx", damage(letter))


@pytest.mark.parametrize(
    "limit", [{"size": 1000}, {"size": 100_000}, {"markup": 5000}, {"tags": 50}, {"characters": 100}]
)
def test_a_caller_sets_the_limits(letter, limit):
    with pytest.raises(InputError, match=f"limit of {max(limit.values()):,}"):
        opened("a.docx", letter, limits=Limits(**limit))
