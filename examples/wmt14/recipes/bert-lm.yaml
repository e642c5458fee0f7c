description: wmt14-plain, after its encoder has been pre-trained by MLM and its decoder as a language model
extends: wmt14-plain
stages:
  pretrain:
    train:
      mono-objective: bert-lm
      mono-optional: true
      mask-strategy: token
      max-update: 50000
