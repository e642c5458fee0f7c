description: fast, at the rate and with the batching that auto would pick; the base of every arm
extends: fast
train:
  lr: 0.02
  weight-decay: 0.16
  max-update: 1600
  sort-by-longer-side: true
  validate-interval: 1000000
  save-interval: 1000000
