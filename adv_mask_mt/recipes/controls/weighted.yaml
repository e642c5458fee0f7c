description: plain, with the Weighted Transformer's layers
extends: plain
train:
  arch: weighted_transformer
  encoder-embed-dim: 128
  encoder-ffn-embed-dim: 256
  encoder-attention-heads: 4
  decoder-attention-heads: 4
