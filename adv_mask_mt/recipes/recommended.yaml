description: plain, with a randomly masked second view, MLM and half the dropout; the winner of our search
extends: plain
train:
  mask-strategy: token
  mask-rate: 0.075
  decoder-mask-rate: 0.15
  consistency-weight: 1
  dropout: 0.1
