description: a 2+2-layer model of width 64 with learned masks, for the demo's synthetic corpus
train:
  arch: transformer_multi30k_tiny
  encoder-layers: 2
  decoder-layers: 2
  encoder-embed-dim: 64
  encoder-ffn-embed-dim: 128
  encoder-normalize-before: true
  decoder-normalize-before: true
  share-all-embeddings: true
  dropout: 0.0
  label-smoothing: 0.1
  optimizer: adam
  adam-betas: (0.9, 0.98)
  clip-norm: 1.0
  lr: 0.006
  lr-scheduler: polynomial_decay
  warmup-updates: 100
  max-update: 880
  max-tokens: 1024
  no-epoch-checkpoints: true
