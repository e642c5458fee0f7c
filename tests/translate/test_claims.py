"""Which words of a translation count as a glossary's term."""

import pytest

from adv_mask_mt.model.profile import Profile
from adv_mask_mt.translate.claims import tally
from adv_mask_mt.translate.needs import Need


@pytest.mark.parametrize(
    ("term", "translation", "kept"),
    [
        ("Ventil", "des Ventils", ["Ventil"]),
        ("Ventil", "der Ventildeckel", ["Ventil"]),
        ("Ventil", "das Sicherheitsventil", ["ventil"]),
        ("gültig", "Es ist ungültig.", []),
        ("Rest", "das Restaurant", []),
    ],
)
def test_a_term_may_have_an_ending_or_join_a_compound(term, translation, kept):
    assert [claim.text for claim in tally([Need(0, 5, term, "term")], translation, Profile()).claims] == kept
