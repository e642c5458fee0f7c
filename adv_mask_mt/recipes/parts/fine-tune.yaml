description: "budget: a low rate with a linear decay; `train --from` sets its length, and may raise the rate"
extends: masked-views
train:
  consistency-weight: 0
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
  sort-by-longer-side: true
  skip-invalid-size-inputs-valid-test: true
  no-epoch-checkpoints: true
on-gpu:
  fp16: true
