description: multi30k-cpu, with the masks, the two views and the dropout of recommended
extends: multi30k-cpu
train:
  mask-strategy: token
  mask-rate: 0.075
  decoder-mask-rate: 0.15
  consistency-weight: 1
  dropout: 0.1
