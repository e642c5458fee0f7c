description: random-mono, pre-trained with MASS, in which the decoder writes a span that the encoder cannot see
extends: random-mono
stages:
  pretrain:
    train:
      mono-objective: mass
