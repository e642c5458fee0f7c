import pytest

from adv_mask_mt.translate.serving.wrapping import unwrapped


@pytest.mark.parametrize(
    "text",
    [
        "Eine Frau in einem blauen Mantel geht mit ihrem| |Hund die Straße entlang. Drei Kinder spielen im| |Schnee.",
        "Am Montag sprach der Rat lange mit Frau Dr.| |Weber über den Plan.\nDanach ging sie heim.\n\nEnde",
        "Hinweise\nDie Kinder spielen am Nachmittag auf der Stra|-|ße vor dem Haus am Ende der langen Nord-||Allee.",
        "Bitte bringen Sie diese Dinge zum Treffen mit\n- einen Stift und ein großes Heft für alle| |Notizen.\n2. Tee",
        "Ein Mann fährt mit dem Rad durch den Park\nEine Frau liest am See ein dickes Buch",
        "Hund\nKatze\nMaus.",
        "Ein Mann fährt mit dem Rad durch den Park\t12\nEine Frau liest am See ein dickes Buch.\t13",
        "一个穿着蓝色大衣的女人带着她的狗沿着||街道散步。\n三个孩子在雪地里玩。",
    ],
)
def test_only_lines_that_break_inside_a_sentence_are_joined(text):
    """Each pair of bars is a break that must go."""
    wrapped = text.replace("| |", "\r\n").replace("|-|", "-\n").replace("||", "\n")
    assert unwrapped(wrapped, "de") == text.replace("|-|", "").replace("|", "")
