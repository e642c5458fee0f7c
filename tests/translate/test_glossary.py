"""Finding a glossary's terms. The sentences are synthetic."""

import unicodedata

import pytest

from adv_mask_mt.translate.glossary import Glossary

TERMS = [
    *["heart", "heart attack", "attack warning sign", "may", "bill", "Bill", "us", "C++", "owner's manual", "café"],
    *["发动机", "发动机盖", "किताब"],
]


@pytest.mark.parametrize(
    ("sentence", "found"),
    [
        ("a heart  attack, then a heart.", {"heart  attack": "heart attack", "heart": "heart"}),
        ("a heart attack warning sign", {"heart": "heart", "attack warning sign": "attack warning sign"}),
        ("a hearty sweetheart, heart-shaped", {}),
        ("Heart attack is rare.", {"Heart attack": "heart attack"}),
        ('1. He said: "Heart rates vary."', {"Heart": "heart"}),
        ("It is due in May in the US.", {}),
        ("Bill pays the bill.", {"Bill": "Bill", "bill": "bill"}),
        ("A HEART ATTACK", {"HEART ATTACK": "heart attack"}),
        ("How to Spot a Heart Attack", {"Heart Attack": "heart attack"}),
        ("the owner’s manual of C++", {"owner’s manual": "owner's manual", "C++": "C++"}),
        (unicodedata.normalize("NFD", "a café"), {unicodedata.normalize("NFD", "café"): "café"}),
        ("打开发动机盖和发动机的C++", {"发动机盖": "发动机盖", "发动机": "发动机", "C++": "C++"}),
        ("किताबें और किताब", {"किताब": "किताब"}),
    ],
)
def test_the_longest_whole_term_is_found_whatever_capitals_its_place_gives_it(sentence, found):
    spans = Glossary((term, term) for term in TERMS).find(sentence)
    assert [(sentence[span.start : span.end], span.text) for span in spans] == list(found.items())


def test_a_later_row_wins():
    assert [span.text for span in Glossary([("Tor", "goal"), ("Tor", "gate")]).find("Das Tor")] == ["gate"]
