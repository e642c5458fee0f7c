description: fast, after the encoder's MLM has trained on monolingual text with random masks; the control of paper-mono
extends: fast
stages:
  pretrain:
    train:
      mono-objective: mlm
      mask-rate: 0.15
      max-update: 4000
      lr: 0.006
      weight-decay: 0.1
train:
  lr: 0.006
