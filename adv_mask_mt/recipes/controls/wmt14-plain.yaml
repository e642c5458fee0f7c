description: the baseline for wmt14, with no masks and as many translation updates
extends: wmt14
train:
  mask-strategy: none
  pretrain-updates: 0
  max-update: 700000
