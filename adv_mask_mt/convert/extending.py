"""Giving a translator of transformers the tags and the subwords that it lacks."""

import json
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from torch import Tensor, nn

from adv_mask_mt.convert.families import indices_of, tags_of
from adv_mask_mt.convert.public import Public, load_tokenizer, sentencepiece_models
from adv_mask_mt.text.subwords import Merge
from adv_mask_mt.training.models.pretrained.network import is_tied, tie

NEW_SCORE, SCORE_STEP = -12.0, 1e-4  # that of a rare piece. Later ones score lower, which to BPE is their order
# A new row lies this far from the mean of all rows towards its relatives, so that it does not take their place in a
# translation. Its noise, which tells new rows apart, is this share of the spread of the old ones.
LIKENESS, NOISE = 0.5, 0.5

Scores = dict[str, float]  # of pieces


def with_tags(public: Public, tags: Sequence[str]) -> Public:
    old, tokenizer = indices_of(public.tokenizer), public.tokenizer
    relatives = dict.fromkeys(tags, tags_of(tokenizer))
    unlisted = sorted(old.keys() - tokenizer.get_vocab().keys(), key=old.__getitem__)  # or M2M-100 reuses their numbers
    tokenizer.add_special_tokens({"extra_special_tokens": [*unlisted, *tags]}, replace_extra_special_tokens=False)
    _rearrange(public.network, old, indices_of(tokenizer), relatives)
    return public


def with_pieces(public: Public, pieces: Sequence[str], merges: Sequence[Merge]) -> Public:
    """They join the subword model itself, since transformers' added tokens each begin a word.

    `merges` make the longer pieces. A piece's relative is its spelling without accents.
    """
    old, scores = indices_of(public.tokenizer), {piece: NEW_SCORE - SCORE_STEP * n for n, piece in enumerate(pieces)}
    with TemporaryDirectory() as scratch:
        public.tokenizer.save_pretrained(scratch)
        if sentencepiece_models(public.tokenizer):
            _add_to_sentencepiece(Path(scratch), scores)
        else:
            _add_to_tokenizers(Path(scratch), {piece: scores[piece] for piece in pieces if piece not in old}, merges)
        tokenizer = load_tokenizer(scratch)
    relatives = {piece: [bare] for piece in pieces if (bare := _without_accents(piece)) in old}
    _rearrange(public.network, old, indices_of(tokenizer), relatives)
    return replace(public, tokenizer=tokenizer)


def _without_accents(piece: str) -> str:
    return "".join(char for char in unicodedata.normalize("NFD", piece) if not unicodedata.combining(char))


def _rearrange(
    network: Any, old: Mapping[str, int], new: Mapping[str, int], relatives: Mapping[str, list[str]]
) -> None:
    """Give each symbol its `new` row. Some old ones move: M2M-100 numbers its tags after its pieces."""
    size, tied = max(network.config.vocab_size, max(new.values()) + 1), is_tied(network)
    origins = torch.arange(size).clamp_max(network.config.vocab_size - 1)
    origins[[new[symbol] for symbol in old]] = torch.tensor([*old.values()])

    def rearranged(table: Tensor) -> Tensor:
        (spread, mean), grown, random = torch.std_mean(table, dim=0), table[origins], torch.Generator().manual_seed(1)
        for symbol in sorted(new.keys() - old.keys()):
            near = table[[old[each] for each in relatives[symbol]]].mean(dim=0) if relatives.get(symbol) else mean
            grown[new[symbol]] = mean.lerp(near, LIKENESS) + NOISE * spread * torch.randn(len(mean), generator=random)
        return grown

    for module in [network.get_input_embeddings()] + [network.lm_head] * (not tied):
        module.weight = nn.Parameter(rearranged(module.weight.data))
    if hasattr(network, "final_logits_bias"):
        network.final_logits_bias = rearranged(network.final_logits_bias.T).T.contiguous()
    tie(network, tied)
    network.config.update(dict.fromkeys(vars(network.config).keys() & {"vocab_size", "decoder_vocab_size"}, size))


def _add_to_tokenizers(folder: Path, scores: Scores, merges: Sequence[Merge]) -> None:
    content = json.loads((folder / "tokenizer.json").read_bytes())
    model, added = content["model"], sorted(content["added_tokens"], key=lambda token: token["id"])
    later = [token["content"] for token in added if token["id"] >= len(model["vocab"])]  # these keep their numbers
    if model["type"] == "Unigram":
        model["vocab"] += [*((symbol, 0.0) for symbol in later), *scores.items()]
    else:
        model["vocab"] |= {symbol: row for row, symbol in enumerate([*later, *scores], len(model["vocab"]))}
        model["merges"] += [(left, right) for _, left, right, piece in merges if piece in scores]
    (folder / "tokenizer.json").write_text(json.dumps(content))


def _add_to_sentencepiece(folder: Path, scores: Scores) -> None:
    """Marian's two models and its vocabulary may each lack a piece that another has."""
    from sentencepiece.sentencepiece_model_pb2 import ModelProto  # type: ignore[attr-defined]

    for path in (*folder.glob("*.spm"), *folder.glob("*.model")):
        model = ModelProto.FromString(path.read_bytes())
        for piece in sorted(scores.keys() - {each.piece for each in model.pieces}):
            model.pieces.add(piece=piece, score=scores[piece])
        path.write_bytes(model.SerializeToString())
    vocabulary = json.loads((folder / "vocab.json").read_bytes())
    size, pieces = len(vocabulary), [piece for piece in scores if piece not in vocabulary]
    (folder / "vocab.json").write_text(json.dumps(vocabulary | {piece: n for n, piece in enumerate(pieces, size)}))
    settings = json.loads((folder / "tokenizer_config.json").read_bytes())
    added = {int(row): token for row, token in settings.get("added_tokens_decoder", {}).items()}
    settings["added_tokens_decoder"] = {row + len(pieces) * (row >= size): token for row, token in added.items()}
    (folder / "tokenizer_config.json").write_text(json.dumps(settings))
    (folder / "added_tokens.json").unlink(missing_ok=True)
