description: "budget: a low rate, and a stop when validation no longer improves; `train --from` sets its length"
extends: masked-views
train:
  dropout: 0.1
  label-smoothing: 0.1
  optimizer: adam
  adam-betas: (0.9, 0.98)
  clip-norm: 1.0
  lr: 0.0005
  lr-scheduler: polynomial_decay
  warmup-updates: 10
  max-update: 1000
  max-tokens: 1536
  patience: 3
  no-epoch-checkpoints: true
on-gpu:
  fp16: true
