description: two views, of which one has random masks and MLM; a light divergence and little dropout
extends: plain
train:
  mask-strategy: token
  consistency-weight: 1
  dropout: 0.1
