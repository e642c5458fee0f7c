description: the Weighted Transformer, at the size and budget of iwslt14-plain
extends: iwslt14-plain
train:
  arch: weighted_transformer
  encoder-ffn-embed-dim: 1024
