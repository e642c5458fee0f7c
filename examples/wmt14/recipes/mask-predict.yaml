description: fairseq's Mask-Predict at the size and budget of wmt14-plain, with no distillation
extends: wmt14-plain
train:
  task: translation_lev
  criterion: nat_loss
  noise: random_mask
  arch: cmlm_transformer
  fixed-validation-seed: 7
  mask-strategy: null
  pretrain-updates: null
