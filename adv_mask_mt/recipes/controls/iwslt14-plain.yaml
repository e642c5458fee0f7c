description: the baseline for iwslt14, with no masks and as many translation updates
extends: iwslt14
train:
  mask-strategy: none
  pretrain-updates: 0
  max-update: 100000
