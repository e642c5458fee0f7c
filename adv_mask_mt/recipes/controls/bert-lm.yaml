description: random-mono, with the decoder pre-trained too, as a language model
extends: random-mono
stages:
  pretrain:
    train:
      mono-objective: bert-lm
