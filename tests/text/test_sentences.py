from functools import reduce

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from adv_mask_mt.text import sentences
from adv_mask_mt.text.sentences import gap_after, split_sentences


@pytest.mark.parametrize(
    ("language", "marked"),
    [
        ("de", "Ein Mann trägt am 3. Mai z. B. einen Hut. |Ein Mädchen springt ins Wasser!"),
        ("de-CH", "Im 19. Jahrhundert kam Dr. Müller mit 3.50 bzw. 3,5 Mio. Euro. |Er kam 1899. |Dann ging er."),
        ("de", "Samstag, 26. Oktober, oder Sonntag, 3. Mai. |– Gut. |„Wer?“ – fragt sie."),
        ("de", "Das steht in Nr. 5 auf S. 12 geschrieben. |2014 kam mehr."),
        ("deu", "Der 2. und 3. Hund hat die Nummer 5. |Zwei Katzen feiern ihren 10. Geburtstag."),
        ("de", "Er sagt: „Ich komme. |Du nicht.“ |„Wer?“, fragt sie. |(Das ist so. |Oder nicht.) |»Gut.« |Ja."),
        ("de", "ein hund läuft z. b. zu dr. müller. |zwei kinder spielen."),
        ("en", '"I came. |I saw." |"Who?" she asked. |Mr. Smith of the U.S. Army met J. K. Rowling on Jan. 3.'),
        ("en", "See https://example.org/a_b?c=1 or a.txt: It's there; Try it. |It's John's. |Thanks! 🙂"),
        ("en", "1. Take a pan. |2. Heat it."),
        ("en", "It is old.[1][note 2] |It fell.¹² |It rose.* |Mr. Smith et al.[3] saw it."),
        ("en", "He left. |iPhone sales rose. |isiZulu is spoken, e.g. in Durban."),
        ("de", "Er kam… |Sie ging... |Und dann… nichts."),
        ("de", "Ein Mann kocht Suppe. |zwei Hunde spielen im See.|Eine Frau liest evtl. auch ein Buch."),
        ("de", "Sie kauft Äpfel, Birnen usw. |Er kauft Brot, Käse usw. und geht zu Prof. Klein."),
        ("en", "It took them approx. five days to call System.Out twice."),
        ("ko", "이것은 우리 집입니다.|그는 지금 갑니다."),
        ("zh", "你好!|你好吗?|很好,见example.org/?q=1"),
        ("fr", "Il dit : « Bonjour\u00a0! » |Puis M. Dupont part. |Où ? |Là."),
        ("ru", "Это т. е. дом. |А. С. Пушкин жил в г. Москве."),
        ("el", "Τι κάνεις; |Καλά."),
        ("ka", "ეს სახლია. |ის მიდის."),
        ("chr", "ᎯᎠ ᎠᏓᏁᎸ. |ᎠᏍᎦᏯ ᎡᎦ. |ᎣᏏᏲ?"),
        ("ja", "犬です。|「はい。」と言った。|３．５円です！|猫？"),
        ("src", "Dne 3. května přišel. |Pak šel."),
        ("src", "你好。|他说：“我来了。”|“真的吗？”|是的！|价格是3.5元"),
        ("src", "यह घर है। |वह जाता है॥ |ठीक"),
        ("src", "هل أنت هنا؟ |نعم، أنا هنا. |یہ گھر ہے۔ |شكرا"),
        ("src", "ሰላም ነው።|እንዴት ነህ፧ |ደህና፡ነኝ።"),
        ("src", "Սա տուն է։ |Ինչո՞ւ է գնում։"),
        ("src", "ဒါ အိမ်ပါ။ |သူ သွားတယ်၊ ပြီး။"),
        ("src", "នេះជាផ្ទះ។ |គាត់ទៅ។"),
        ("src", "འདི་ཁང་པ་རེད། །|ཁོ་འགྲོ་གི་འདུག།"),
        ("src", "집입니다. |그는 갑니다."),
        ("src", "--- ... 1234567."),
        ("src", ""),
    ],
)
def test_a_line_is_cut_where_its_sentences_end(language, marked):
    assert split_sentences(marked.replace("|", ""), language) == marked.split("|")


@settings(deadline=None)
@given(st.text("aB3 .!?…。．།\"'„“»)(\u00a0好"), st.sampled_from(["de", "zh", "src"]))
def test_no_text_is_lost_and_no_sentence_is_bare_punctuation(line, language):
    parts = split_sentences(line, language)
    assert "".join(parts) == line
    assert len(parts) == 1 or all(any(map(str.isalpha, part)) for part in parts)


@pytest.mark.parametrize(("unit", "count"), [("Ein Hund läuft. ", 2000), ("z. B. ", 1), ("好。", 2000), ("1. ", 1)])
def test_the_splitter_never_sees_more_of_a_huge_line_than_a_few_words(unit, count, monkeypatch):
    segment = sentences.sentencex.segment

    def limited(language, text):
        assert len(text) < 3 * sentences.CONTEXT
        return segment(language, text)

    monkeypatch.setattr(sentences.sentencex, "segment", limited)
    assert len(split_sentences(unit * 2000, "de")) == count


@pytest.mark.parametrize(
    ("language", "parts", "line"),
    [
        ("en", ["A dog.", "A cat sees 東京.", "Yes."], "A dog. A cat sees 東京. Yes."),
        ("zh-TW", ["你好", "再見。"], "你好再見。"),
        ("tgt", ["「はい。」", "猫です！", "犬。"], "「はい。」猫です！犬。"),
        ("th", ["แมวนอน", "หมาวิ่ง"], "แมวนอน หมาวิ่ง"),
        ("en", [""], ""),
    ],
)
def test_sentences_are_joined_as_their_language_writes_them(language, parts, line):
    assert reduce(lambda done, part: done + gap_after(done, language) + part, parts, "") == line
