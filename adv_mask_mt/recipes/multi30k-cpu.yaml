description: the Tiny model (4+4 layers, width 128) with learned masks, sized for Multi30k on two cores
train:
  arch: transformer_multi30k_tiny
  encoder-normalize-before: true
  decoder-normalize-before: true
  share-all-embeddings: true
  dropout: 0.15
  label-smoothing: 0.1
  optimizer: adam
  adam-betas: (0.9, 0.98)
  clip-norm: 1.0
  lr: 0.004
  lr-scheduler: polynomial_decay
  warmup-updates: 600
  end-learning-rate: 0.0002
  max-update: 6000
  max-tokens: 2048
  keep-last-epochs: 3
  cpu-bf16: auto
translate:
  average-last: 3
  beam: 5
