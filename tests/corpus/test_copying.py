"""Aligning words, and replacing them with pairs that can only be copied."""

from random import Random

import pytest

from adv_mask_mt.corpus.alignment import align
from adv_mask_mt.corpus.copying import Copier

LATIN, GREEK = "abdegiklmnoprstu", "αβδεγικλμνοπρστυ"
IN_GREEK = str.maketrans(LATIN + LATIN.upper(), GREEK + GREEK.upper())
DEVANAGARI = str.maketrans("0123456789", "०१२३४५६७८९")
MARKS = "①②③"


def made_up(rng, letters=LATIN):
    return "".join(rng.choices(letters, k=rng.randint(5, 8)))


def corpus(target_letters=LATIN, respell=str, digits=str, count=400):
    """Each pair has five words of a lexicon, a name and a number, in another order on each side."""
    rng = Random(0)
    lexicon = {made_up(rng): made_up(rng, target_letters) for _ in range(60)}
    pairs = []
    for _ in range(count):
        words, name, number = rng.sample(list(lexicon), 5), made_up(rng).title(), str(rng.randint(10, 999))
        translated = " ".join(lexicon[word] for word in reversed(words))
        pairs.append(
            (f"la {' '.join(words)} ({name}), {number}.", f"da {digits(number)}: {respell(name)} {translated}.")
        )
    return lexicon, pairs


def changes(pairs, rate=0.3):
    """For each pair that changed, the words that its two sides gained."""

    def words(text):
        return {word.strip("(),.:") for word in text.split()}

    rewritten = Copier(pairs, MARKS).rewrite(rate, Random(1))
    return [[words(new[side]) - words(pairs[row][side]) for side in (0, 1)] for row, new in rewritten]


def test_words_are_aligned_against_the_diagonal_and_extra_ones_are_left_out():
    lexicon, _ = corpus()
    rng = Random(2)
    sources = [rng.sample(list(lexicon), 6) for _ in range(300)]
    targets = [["particle", *(lexicon[word] for word in reversed(row))] for row in sources]
    links = align(sources, targets)
    assert all(lexicon[sources[row][i]] == targets[row][j] for row, i, j in links)
    assert len(links) > 0.98 * 6 * 300


def test_the_size_of_a_block_changes_no_link(monkeypatch):
    sources, targets = ([pair[side].split() for pair in [("", "a"), *corpus()[1], ("a", "")]] for side in (0, 1))
    whole = align(sources, targets)
    monkeypatch.setattr("adv_mask_mt.corpus.alignment.BLOCK_CELLS", 30)
    assert align(sources, targets) == whole and len(whole) > len(sources)


@pytest.mark.parametrize(("sources", "targets"), [([], []), ([[]], [["a"]]), ([["a"], []], [[], ["b"]])])
def test_rows_with_nothing_to_align(sources, targets):
    assert align(sources, targets) == []
    assert not list(
        Copier([(" ".join(a), " ".join(b)) for a, b in zip(sources, targets, strict=True)], MARKS).rewrite(1, Random(1))
    )


def test_a_rewritten_pair_is_still_a_translation():
    lexicon, pairs = corpus()

    def translation(word):
        return lexicon.get(word, word).lower()

    rewritten = list(Copier(pairs, MARKS).rewrite(0.3, Random(1)))
    right = 0
    for row, (source, target) in rewritten:
        assert (source[:3], target[:3]) == ("la ", "da ") and source.count(",") == pairs[row][0].count(",")
        assert all(source.count(mark) == target.count(mark) <= 1 for mark in MARKS)
        sources, targets = ([word.strip("(),.:") for word in text.split()[1:]] for text in (source, target))
        right += sorted(map(translation, sources)) == sorted(word.lower() for word in targets)
    assert right > 0.85 * len(rewritten) > 250  # a splice of two words that are alike by chance is the rest


def test_every_kind_of_word_comes_up():
    lexicon, pairs = corpus()
    gained = {word for source, _ in changes(pairs) for word in source}
    seen = {word.strip("(),.") for source, _ in pairs for word in source.split()}
    assert set(MARKS) <= gained and gained & set(lexicon)
    for is_kind in (str.istitle, str.isupper, str.isdecimal):
        assert any(map(is_kind, gained - seen))


def test_in_two_scripts_a_name_is_spelt_anew_and_a_number_changes_its_digits():
    lexicon, pairs = corpus(GREEK, lambda name: name.translate(IN_GREEK), lambda number: number.translate(DEVANAGARI))
    seen, respelt, new = {source.split()[-2].strip("(),") for source, _ in pairs} | set(lexicon), 0, 0
    for source, target in changes(pairs):
        assert not any(set(word.lower()) & set(LATIN + "0123456789") for word in target)
        assert all(word.translate(DEVANAGARI) in target for word in source if word.isdecimal())
        names = [word for word in source - seen if word.isascii() and word.isalpha()]
        new, respelt = new + len(names), respelt + sum(name.translate(IN_GREEK) in target for name in names)
    assert respelt > 0.9 * new > 40


def test_a_number_that_the_translation_converts_is_never_replaced():
    _, pairs = corpus(digits=lambda number: str(int(number) + 12))
    rewritten = list(Copier(pairs, MARKS).rewrite(0.3, Random(1)))
    assert rewritten and all(source.endswith(pairs[row][0].split()[-1]) for row, (source, _) in rewritten)


def test_a_script_without_spaces_has_words_too():
    rng = Random(3)
    lexicon = {made_up(rng): chr(0x4E00 + 2 * number) + chr(0x4E01 + 2 * number) for number in range(40)}
    rows = [rng.sample(list(lexicon), 5) for _ in range(200)]
    pairs = [(" ".join(row), "".join(map(lexicon.get, row))) for row in rows]
    rewritten = [new for _, new in Copier(pairs, MARKS).rewrite(0.3, Random(1)) if set(new[0].split()) <= set(lexicon)]
    assert len(rewritten) > 10
    assert all("".join(map(lexicon.get, source.split())) == target for source, target in rewritten)
