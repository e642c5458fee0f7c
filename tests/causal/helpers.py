"""Synthetic sentences that a tiny encoder, built here, learns to tag in seconds, and readers of a run's files."""

import json
import random

import torch
from transformers import BertConfig, BertModel, BertTokenizer

from adv_mask_mt.causal.folder import load_tensors
from adv_mask_mt.causal.sentences import Sentence
from adv_mask_mt.causal.tagger import Batch

NOUNS = {
    "Cause": ["rain", "fire", "rainstorm", "firestorms", "heavy rain"],
    "Effect": ["smoke", "flood", "floods", "thick smoke"],
}
FILLERS = ["today", "often", "here", "again", "oftenest", "hereabouts"]
PIECES = [
    *("[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "a", "rain", "fire", "smoke", "flood", "heavy", "thick", "causes"),
    *("follows", "meets", "today", "often", "here", "again", "##storm", "##s", "##est", "##about", ".", "[", "]"),
]
WINDOW = 40


def write_encoder(folder):
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2}
    config = BertConfig(vocab_size=len(PIECES), max_position_embeddings=WINDOW + 2, initializer_range=0.1, **sizes)
    BertModel(config).save_pretrained(folder)
    vocabulary = {piece: index for index, piece in enumerate(PIECES)}
    BertTokenizer(vocab=vocabulary, model_max_length=WINDOW + 2).save_pretrained(folder)
    return str(folder)


def sentences(count, seed=0):
    """Only the verb tells whether a sentence is causal, so it is the word that an adversary should hide."""
    rng = random.Random(seed)

    def phrase(role, causal):
        words = rng.choice(NOUNS[role]).split()
        return [(word, f"{'I' if place else 'B'}-{role}" if causal else "O") for place, word in enumerate(words)]

    def filler():
        return [(word, "O") for word in rng.choices(FILLERS, k=rng.randint(0, 6))]

    def sentence(causal):
        order = rng.sample(list(NOUNS), 2)
        verb = {"Cause": "causes", "Effect": "follows"}[order[0]] if causal else "meets"
        row = [*filler(), *phrase(order[0], causal), (verb, "O"), *phrase(order[1], causal), *filler(), (".", "O")]
        return Sentence(*map(tuple, zip(*row, strict=True)))

    return [sentence(rng.random() < 0.5) for _ in range(count)]


def untagged(words):
    return Sentence(tuple(words), ("O",) * len(words))


def batch_of(tagger, rows):
    return Batch.of(tagger.encode(rows), tagger.device)


def conll(rows):
    return "".join("".join(map("{}\t{}\n".format, row.words, row.tags)) + "\n" for row in rows)


def log_of(folder):
    entries = map(json.loads, (folder / "log.jsonl").read_text().splitlines())
    return [{name: value for name, value in entry.items() if name != "seconds"} for entry in entries]


def assert_same_run(first, second):
    assert log_of(first) == log_of(second)
    for name in ("model.safetensors", "checkpoint.safetensors"):
        torch.testing.assert_close(load_tensors(first / name)[0], load_tensors(second / name)[0], atol=0, rtol=0)
