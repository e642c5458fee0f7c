description: the rotary Transformer of a short auto, with no masks; the base of every arm
extends: fast
train:
  arch: transformer_rotary
  encoder-embed-dim: 128
  encoder-ffn-embed-dim: 256
  encoder-attention-heads: 4
  decoder-attention-heads: 4
  mask-strategy: none
  mask-rate: 0.15
  decoder-mask-rate: null
  lr: 0.025
  weight-decay: 0.2
  muon-momentum: 0.9
  sort-by-longer-side: true
  validate-interval: 1000000
  save-interval: 1000000
