from itertools import product
from string import ascii_lowercase

import pytest

from adv_mask_mt.text.languages import base_language, language_name


@pytest.mark.parametrize(
    ("tag", "name", "base"),
    [
        ("de-CH", "German (Switzerland)", "de"),
        ("DEU", "German", "de"),
        ("pt_BR", "Portuguese (Brazil)", "pt"),
        ("zho_Hans", "Chinese (Simplified)", "zh"),
        ("cmn", "Mandarin Chinese", "zh"),
        ("en_XX", "English", "en"),
        ("chr", "Cherokee", "chr"),
        ("src", "src", "src"),
        ("qaa", "qaa", "qaa"),
        ("Dialect_2", "Dialect_2", "dialect"),
    ],
)
def test_a_tag_has_a_name_and_a_base(tag, name, base):
    assert (language_name(tag), base_language(tag)) == (name, base)


def test_two_letters_alone_mean_what_they_mean_before_a_region():
    for tag in map("".join, product(ascii_lowercase, repeat=2)):
        assert base_language(tag) == base_language(tag.upper()) == base_language(f"{tag}-CH")
