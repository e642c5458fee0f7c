description: no masks; 2+2 layers of width 128, the base of the recipes for `compare`, for about 10,000 pairs
train:
  mask-strategy: none
  arch: transformer_multi30k_tiny
  encoder-layers: 2
  decoder-layers: 2
  encoder-normalize-before: true
  decoder-normalize-before: true
  share-all-embeddings: true
  dropout: 0.2
  label-smoothing: 0.1
  optimizer: adam
  adam-betas: (0.9, 0.98)
  clip-norm: 1.0
  lr: 0.004
  lr-scheduler: polynomial_decay
  warmup-updates: 400
  end-learning-rate: 0.0002
  max-update: 4000
  max-tokens: 1536
  no-epoch-checkpoints: true
