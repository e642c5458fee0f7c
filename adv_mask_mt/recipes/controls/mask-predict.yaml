description: fairseq's Mask-Predict at plain's size and budget, with no distillation
extends: plain
train:
  task: translation_lev
  criterion: nat_loss
  noise: random_mask
  arch: cmlm_transformer
  encoder-embed-dim: 128
  encoder-ffn-embed-dim: 256
  encoder-attention-heads: 4
  decoder-attention-heads: 4
  fixed-validation-seed: 7
  mask-strategy: null
