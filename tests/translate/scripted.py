"""A word-for-word translator with a real tokeniser, which fails as small models do. Its text is synthetic."""

from collections import Counter

import numpy as np
import regex

from adv_mask_mt.model.dictionary import Dictionary
from adv_mask_mt.model.vocabulary import Vocabulary
from adv_mask_mt.text.codec import Codec
from adv_mask_mt.text.subwords import SCHEMES
from adv_mask_mt.translate.alignment import piece_places
from adv_mask_mt.translate.engine import Candidate
from adv_mask_mt.translate.segments import Segment
from adv_mask_mt.translate.translator import Translator

GERMAN = "Ein ein Eine eine Hund Frau Buch Straße liest sieht sagt gesehen hat in mit rot Euro und gibt's"
ENGLISH = "A a A a dog woman book street reads sees says seen has in with red euros and exists"
LEXICON = dict(zip(GERMAN.split(), ENGLISH.split(), strict=True)) | {each: each for each in ".,:!"}
TOKEN = regex.compile(r"\d[\d.,:–]*\d|[\w']+|\S")


class WordForWord:
    """It writes "thing" for a word that it does not know, drops any other sign, and always ends with a full stop.

    It moves "gesehen" to just after "hat". `beams` holds its hypotheses for the sources where a test wants others.
    """

    max_source_length = 200

    def __init__(self, codec, copies):
        self.codec, self.copies, self.beams, self.read = codec, copies, {}, []

    def words(self, source):
        """Each word of the translation, with the match of its source."""
        tokens = list(TOKEN.finditer(self.codec.subwords.join(source)))
        if "hat" in (texts := [each[0] for each in tokens]) and "gesehen" in texts:
            tokens.insert(texts.index("hat") + 1, tokens.pop(texts.index("gesehen")))
        copied = {each: each for each in texts if self.copies and not each.isprintable()}
        words = [((LEXICON | copied).get(each[0], "thing" * each[0][0].isalnum()), each) for each in tokens]
        words = [each for each in words if each[0]]
        return words if words and words[-1][0] in ".!" else [*words, (".", tokens[-1])]

    def search(self, sources, nbest):
        for index, source in enumerate(sources):
            self.read.append(text := self.codec.subwords.join(source))
            words = [word for word, _ in self.words(source)]
            beam = self.beams.get(text, [regex.sub(r" (?=[.,:!])", "", " ".join(words))])
            score = -0.1 - 2 * words.count("thing") / len(words)
            yield index, [Candidate(self.codec.encode_source(each), score - k) for k, each in enumerate(beam)]

    def align(self, sources, targets):
        return list(map(self.attention, sources, targets))

    def attention(self, source, target):
        text, written = map(self.codec.subwords.join, (source, target))
        if text in self.beams:
            return None
        places, words = piece_places(source, text), self.words(source)
        ends = [each.end() for each in TOKEN.finditer(written)]
        tokens = [words[index][1] for index in np.searchsorted(ends, piece_places(target, written))]
        return [(each.start() <= places) & (places < each.end()) for each in tokens]


def scripted(folder, profile=None, languages=("de", "en"), scheme="sentencepiece", text=""):
    words = f"{GERMAN} {ENGLISH} thing . , : ! X1 {text}".split()
    codec = Codec(*languages, None, SCHEMES[scheme].learn(Counter(words * 2), 1000))
    codec.save(folder)
    counts = dict.fromkeys(codec.subwords.inventory, 0) | Counter(codec.encode_source(" ".join(words)))
    Dictionary.build(counts).save(folder / f"dict.{languages[0]}.txt")
    engine = WordForWord(codec, copies=bool(profile and profile.placeholders))
    return Translator(engine, Vocabulary(folder), "", languages, profile=profile)


def result_of(translator, text, *spans, **options):
    [[[result]]] = translator.results([[Segment(text, spans)]], **options)
    return result
