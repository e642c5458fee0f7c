description: no masks, on the model and budget of recommended; the baseline for `compare`
extends: [two-layer-model, short-budget]
train:
  mask-strategy: none
  dropout: 0.2
  no-epoch-checkpoints: true
