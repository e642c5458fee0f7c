description: paper, with the first tenth of the updates spent on pre-training
extends: paper
train:
  pretrain-updates: 400
