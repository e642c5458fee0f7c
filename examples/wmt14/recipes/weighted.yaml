description: the Weighted Transformer, at the size and budget of wmt14-plain
extends: wmt14-plain
train:
  arch: weighted_transformer
