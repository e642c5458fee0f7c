"""A tiny BERT for the toy task, and translators that are fused with it."""

import torch

from tests.support import toy

# BERT splits "s12" in two, so its length differs from the translator's.
PIECES = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "s", "t", *(f"##{number}" for number in range(toy.WORDS))]
WIDTH, POSITIONS = 24, 40


def write_bert(folder, seed=0):
    from transformers import BertConfig, BertModel, BertTokenizer

    torch.manual_seed(seed)
    config = BertConfig(vocab_size=len(PIECES), hidden_size=WIDTH, intermediate_size=32, num_hidden_layers=1)
    config.update({"num_attention_heads": 2, "max_position_embeddings": POSITIONS, "initializer_range": 0.3})
    BertModel(config, add_pooling_layer=False).save_pretrained(folder)
    BertTokenizer(vocab=dict(zip(PIECES, range(len(PIECES)), strict=True))).save_pretrained(folder)
    return folder


def build(bert, model=None, **flags):
    """Return a task, its fused model and its criterion. `model` holds the model's flags."""
    return toy.build({"arch": "bert_fused_transformer", "bert": str(bert), **(model or {})}, **flags)


def passes_of(model):
    """A list that gets the tokens of each batch that the model's BERT runs on."""
    seen = []
    model.encoder.reader.bert.model.register_forward_pre_hook(
        lambda _module, _args, inputs: seen.append(inputs["input_ids"]), with_kwargs=True
    )
    return seen
