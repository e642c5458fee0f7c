description: the paper's settings for WMT14 (6+6 layers, width 512), pre-training and then masked fine-tuning
# The paper gives the depth, the width, the heads, Adam's rate and the batch. The rest follows the base Transformer,
# and the length of each stage is our own choice, not tuned.
extends: paper-optimizer
train:
  arch: transformer
  share-all-embeddings: true
  dropout: 0.1
  pretrain-updates: 50000
  max-update: 750000
  save-interval-updates: 5000
  keep-interval-updates: 5
  no-epoch-checkpoints: true
translate:
  average-last: 5
  beam: 4
  length-penalty: 0.6
