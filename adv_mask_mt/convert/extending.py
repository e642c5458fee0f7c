"""Giving a translator of transformers the tags and the subwords that it lacks."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from torch import Tensor, nn

from adv_mask_mt.convert.families import indices_of
from adv_mask_mt.convert.public import Public, load_tokenizer, sentencepiece_models
from adv_mask_mt.text.subwords import Merge
from adv_mask_mt.training.models.pretrained.network import tie

NEW_SCORE, SCORE_STEP = -12.0, 1e-4  # of a rare piece. Later ones score lower, which to BPE is the order of merging
NEW_SPREAD = 0.5  # of a new row around its starting point, as a share of the spread of the old rows


def extended(
    public: Public, tags: Sequence[str], pieces: Sequence[str] = (), merges: Sequence[Merge] = (), like: Any = None
) -> Public:
    """`merges` make the longer `pieces`. `like` maps a new symbol to old ones, from whose mean its rows start."""
    with TemporaryDirectory() as scratch:
        tokenizer = _with_pieces(public.tokenizer, pieces, merges, Path(scratch)) if pieces else public.tokenizer
        old = {symbol: row for row, symbol in enumerate(public.symbols)}
        unlisted = sorted(old.keys() & indices_of(tokenizer).keys() - tokenizer.get_vocab().keys(), key=old.__getitem__)
        tags = [*unlisted, *tags]  # M2M-100 would give a new tag the number of its first
        tokenizer.add_special_tokens({"extra_special_tokens": tags}, replace_extra_special_tokens=False)
        tokenizer.save_pretrained(kept := Path(scratch, "kept"))
        tokenizer = load_tokenizer(kept)  # one that holds no name of a file which is about to go
    network, rows = public.network, indices_of(tokenizer)
    size = max(len(old), max(rows.values()) + 1)
    sources = {
        row: [old[symbol]] if symbol in old else [old[each] for each in (like or {}).get(symbol, ())]
        for symbol, row in rows.items()
    }
    new = [row for symbol, row in rows.items() if symbol not in old]
    tied = network.lm_head.weight.equal(network.get_input_embeddings().weight)
    for module in [network.get_input_embeddings()] + [network.lm_head] * (not tied):
        module.weight = nn.Parameter(_grown(module.weight.data, size, sources, new))
    if hasattr(network, "final_logits_bias"):
        network.final_logits_bias = _grown(network.final_logits_bias.T, size, sources, new).T.contiguous()
    tie(network, tied)
    network.config.update(
        {name: size for name in ("vocab_size", "decoder_vocab_size") if hasattr(network.config, name)}
    )
    return replace(public, tokenizer=tokenizer)


def _grown(table: Tensor, size: int, sources: dict[int, list[int]], new: list[int]) -> Tensor:
    """Each row comes from its `sources`: M2M-100's tags move when pieces are added. Noise tells `new` rows apart."""
    spread, mean = torch.std_mean(table, dim=0)
    grown = table[[(sources.get(row) or [min(row, len(table) - 1)])[0] for row in range(size)]]
    noise = torch.randn(len(new), table.size(1), generator=torch.Generator().manual_seed(1)) * spread * NEW_SPREAD
    for row, offset in zip(sorted(new), noise, strict=True):
        grown[row] = (table[sources[row]].mean(dim=0) if sources[row] else mean) + offset
    return grown


def _with_pieces(tokenizer: Any, pieces: Sequence[str], merges: Sequence[Merge], folder: Path) -> Any:
    """The pieces join the subword model itself. transformers' added tokens would each be taken for a whole word."""
    tokenizer.save_pretrained(folder)
    scored = [(piece, NEW_SCORE - SCORE_STEP * rank) for rank, piece in enumerate(pieces)]
    if sentencepiece_models(tokenizer):
        return _extend_sentencepiece(tokenizer, scored, folder)
    content = json.loads((path := folder / "tokenizer.json").read_bytes())
    model, added = content["model"], sorted(content["added_tokens"], key=lambda token: token["id"])
    later = [token["content"] for token in added if token["id"] >= len(model["vocab"])]  # these keep their numbers
    if model["type"] == "Unigram":
        model["vocab"] += [*([symbol, 0.0] for symbol in later), *scored]
    else:
        model["vocab"] |= {symbol: row for row, symbol in enumerate([*later, *pieces], len(model["vocab"]))}
        known = model["vocab"].keys()
        model["merges"] += [parts[:2] for _, *parts in sorted(merges) if known >= {*parts} and parts[2] in pieces]
    path.write_text(json.dumps(content), encoding="utf-8")
    return load_tokenizer(folder)


def _extend_sentencepiece(tokenizer: Any, scored: list[tuple[str, float]], folder: Path) -> Any:
    from sentencepiece import sentencepiece_model_pb2

    for path in (*folder.glob("*.spm"), *folder.glob("*.model")):
        model = sentencepiece_model_pb2.ModelProto.FromString(path.read_bytes())
        known = {each.piece for each in model.pieces}
        model.pieces.extend(
            model.SentencePiece(piece=piece, score=score) for piece, score in scored if piece not in known
        )
        path.write_bytes(model.SerializeToString())
    size = len(tokenizer.encoder)
    vocabulary = tokenizer.encoder | {piece: row for row, (piece, _) in enumerate(scored, size)}
    (folder / "vocab.json").write_text(json.dumps(vocabulary), encoding="utf-8")
    settings = json.loads((path := folder / "tokenizer_config.json").read_bytes())  # tags come after the pieces
    added = settings.get("added_tokens_decoder", {})
    settings["added_tokens_decoder"] = {int(row) + len(scored) * (int(row) >= size): added[row] for row in added}
    path.write_text(json.dumps(settings), encoding="utf-8")
    (folder / "added_tokens.json").unlink(missing_ok=True)
    return load_tokenizer(folder)
