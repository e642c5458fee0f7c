"""What counts as a name or a number, and as keeping it."""

import pytest

from adv_mask_mt.evaluation.kept import Kept, names_kept, numbers_kept


@pytest.mark.parametrize(
    ("source", "hypothesis", "references", "expected"),
    [
        ("Der Hund von Anna.", "Anna's dog.", ["The dog of Anna."], Kept(1, 1)),
        ("Anna in Venedig", "Annabel in Venice", ["Anna in Venice"], Kept(0, 1)),
        ("Anna, Anna!", "Anna!", ["Anna, Anna!"], Kept(1, 2)),
        ("Anna!", "Anna, Anna!", ["Anna, Anna!"], Kept(1, 1)),
        ("Émile und die NASA", "E\u0301mile and nasa", ["Émile and NASA"], Kept(1, 2)),
        ("Anna und Ben", "Ben", ["Anna and he", "she and Ben", "Anna and Ben"], Kept(1, 2)),
        ("東京 2020", "東京", ["東京 2020"], Kept(0, 0)),
    ],
)
def test_names(source, hypothesis, references, expected):
    assert names_kept(source, hypothesis, references) == expected


def test_a_lower_cased_model_can_keep_names():
    assert names_kept("Anna in Bern", "anna in basel", ["Anna in Bern"], lowercase=True) == Kept(1, 2)


@pytest.mark.parametrize(
    ("source", "hypothesis", "reference", "expected"),
    [
        ("64 Jahre", "640 years", "64 years", Kept(0, 1)),
        ("3,5 km auf der A7", "3.5 km on the A7", "3.5 km on the A7", Kept(3, 3)),
        ("um 15 Uhr", "at 15", "at 3 pm", Kept(0, 0)),
        ("१२ लोग", "12 people", "12 people", Kept(1, 1)),
        ("007", "7", "007", Kept(0, 1)),
    ],
)
def test_numbers(source, hypothesis, reference, expected):
    assert numbers_kept(source, hypothesis, [reference]) == expected


def test_nothing_to_keep_is_no_share():
    assert Kept().share is None and (Kept(1, 1) + Kept(0, 3)).share == 0.25
