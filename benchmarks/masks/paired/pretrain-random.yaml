description: token, after 2,000 updates of MLM on monolingual text
extends: token.yaml
stages:
  pretrain:
    train:
      mono-objective: mlm
      mask-rate: 0.15
      max-update: 2000
      lr: 0.01
      weight-decay: 0.1
