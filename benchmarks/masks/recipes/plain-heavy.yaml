description: plain, with more dropout
extends: plain
train:
  dropout: 0.3
