"""A tiny translator of each family, with random weights, which transformers itself builds and saves."""

import io
import json

import sentencepiece
import torch

from adv_mask_mt.convert.families import indices_of
from adv_mask_mt.text.subwords import SentencePiece

TEXT = [
    "the old man reads a book in the garden .",
    "der alte Mann liest ein Buch im Garten .",
    "two children play with a red ball , and a dog runs .",
    "zwei Kinder spielen mit einem roten Ball , und ein Hund rennt .",
    "translate English to German: French 0123456789 </> _ jqvxy",
]
LINES = ["the dog reads .", "a man", "two old children play in the garden , and the dog runs with a red book ."]
FAMILIES = ["nllb", "m2m100", "marian", "marian-tags", "mbart", "mbart50", "t5", "t5-untied"]
CONTROL = ["<s>", "<pad>", "</s>", "<unk>"]
SIZES = {"d_model": 16, "max_position_embeddings": 128, "init_std": 0.5, "scale_embedding": True}
for side in ("encoder", "decoder"):
    SIZES |= {f"{side}_layers": 1, f"{side}_attention_heads": 2, f"{side}_ffn_dim": 32}


def _sentencepiece(path, lines=TEXT, kind="unigram"):
    """Return its pieces, with their scores."""
    model = io.BytesIO()
    options = {"vocab_size": 90, "hard_vocab_limit": False, "character_coverage": 1.0, "minloglevel": 2}
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(lines), model_writer=model, model_type=kind, **options
    )
    path.write_bytes(model.getvalue())
    made = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    return [(made.id_to_piece(index), made.get_score(index)) for index in range(3, len(made))]


def _numbered(path, symbols):
    numbers = {symbol: index for index, symbol in enumerate(dict.fromkeys(symbols))}
    path.write_text(json.dumps(numbers))
    return numbers


def _tokenizer(family, scratch):
    import transformers

    spm, vocab = scratch / "source.spm", scratch / "vocab.json"
    scored = _sentencepiece(spm, kind="bpe" if family in ("nllb", "m2m100") else "unigram")
    pieces = [piece for piece, _ in scored]
    if family == "nllb":
        merges = [(left, right) for _, left, right, _ in sorted(SentencePiece(spm.read_bytes()).merges())]
        return transformers.NllbTokenizer(vocab=_numbered(vocab, CONTROL + pieces), merges=merges)
    if family == "m2m100":
        _numbered(vocab, CONTROL + pieces)
        return transformers.M2M100Tokenizer(str(vocab), str(spm))
    if family.startswith("marian"):
        pieces += [piece for piece, _ in _sentencepiece(scratch / "target.spm", TEXT[1::2], "bpe")]
        _numbered(vocab, ["</s>", "<unk>", *[">>deu<<", ">>fra<<"] * (family != "marian"), *pieces, "<pad>"])
        return transformers.MarianTokenizer(str(spm), str(scratch / "target.spm"), str(vocab))
    if family.startswith("t5"):
        return transformers.T5Tokenizer([("<pad>", 0.0), ("</s>", 0.0), ("<unk>", 0.0), *scored], extra_ids=4)
    kind = transformers.MBartTokenizer if family == "mbart" else transformers.MBart50Tokenizer
    return kind([*((symbol, 0.0) for symbol in CONTROL), *scored])


def write(family, folder, **changes):
    import transformers

    (scratch := folder / "scratch").mkdir(parents=True)
    tokenizer = _tokenizer(family, scratch)
    size = max(indices_of(tokenizer).values()) + 1 + 3 * (family in ("nllb", "m2m100", "t5"))  # as released, spare rows
    pad, end = tokenizer.pad_token_id, tokenizer.eos_token_id
    shared = {"vocab_size": size, "pad_token_id": pad, "eos_token_id": end}
    if family.startswith("t5"):
        shape = {"d_model": 16, "d_kv": 8, "d_ff": 32, "num_layers": 1, "num_heads": 2, "initializer_factor": 3.0}
        untied = {"tie_word_embeddings": False, "feed_forward_proj": "gated-gelu"} if family != "t5" else {}
        config = transformers.T5Config(**shape, **shared, **untied, decoder_start_token_id=pad)
    elif family.startswith("marian"):
        config = transformers.MarianConfig(**SIZES, **shared, decoder_start_token_id=pad, forced_eos_token_id=None)
    elif family.startswith("mbart"):
        config = transformers.MBartConfig(**SIZES, **shared, decoder_start_token_id=end, forced_eos_token_id=None)
    else:
        config = transformers.M2M100Config(**SIZES, **shared, decoder_start_token_id=end)
    config.update(changes)
    torch.manual_seed(1)
    model = transformers.AutoModelForSeq2SeqLM.from_config(config)
    with torch.no_grad():
        model.get_input_embeddings().weight.mul_(0.2)  # or it would only repeat its first token
        if family == "t5-untied":
            model.lm_head.weight = torch.nn.Parameter(torch.randn(size, 16) * 0.3)
        if hasattr(model, "final_logits_bias"):
            model.final_logits_bias.normal_(std=0.1)
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    (folder / "README.md").write_text("---\nlicense: cc-by-nc-4.0\n---\n")
    return folder


def generate(family, folder, lines, most):
    """Greedy English to German, as transformers' manual does it for the family. No special token is written."""
    import transformers

    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    model, options = transformers.AutoModelForSeq2SeqLM.from_pretrained(folder), {}
    codes = {"nllb": ("eng_Latn", "deu_Latn"), "m2m100": ("en", "__de__")}.get(family, ("en_XX", "de_DE"))
    if family.startswith(("t5", "marian")):
        prompt = {"marian": "", "marian-tags": ">>deu<<"}.get(family, "translate English to German: ")
        lines = [prompt + line for line in lines]
    else:
        tokenizer.src_lang = codes[0]
        name = "decoder_start_token_id" if family == "mbart" else "forced_bos_token_id"
        options[name] = tokenizer.convert_tokens_to_ids(codes[1])
    start = 1 + ("forced_bos_token_id" in options)
    text = {index for piece, index in tokenizer.get_vocab().items() if piece[:2] != ">>"} - {*tokenizer.all_special_ids}
    unwritten = [*set(range(model.config.vocab_size)) - text - {tokenizer.eos_token_id}]

    def suppress(written, scores):
        banned = unwritten + [tokenizer.eos_token_id] * (written.size(1) == start)
        return scores if written.size(1) < start else scores.index_fill(1, torch.tensor(banned), -torch.inf)

    inputs = tokenizer(lines, return_tensors="pt", padding=True)
    options |= {"max_length": start + most, "num_beams": 1, "logits_processor": [suppress]}
    return [
        " ".join(text.split())
        for text in tokenizer.batch_decode(model.generate(**inputs, **options)[:, start:], skip_special_tokens=True)
    ]
