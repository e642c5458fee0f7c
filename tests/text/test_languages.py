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
