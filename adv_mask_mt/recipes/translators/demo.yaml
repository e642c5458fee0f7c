description: for the demo's synthetic corpus; 2+2 layers of width 64, with learned masks
extends: [two-layer-model, short-budget]
train:
  encoder-embed-dim: 64
  encoder-ffn-embed-dim: 128
  dropout: 0.0
  lr: 0.006
  warmup-updates: 100
  end-learning-rate: null
  max-update: 880
  max-tokens: 1024
  no-epoch-checkpoints: true
