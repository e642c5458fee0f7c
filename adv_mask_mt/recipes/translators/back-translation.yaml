description: fast, with target-language text; one model learns both directions, back-translates, and trains on
extends: fast
stages:
  reverse:
    reverse: true
    train:
      bidirectional-updates: 2000
      max-update: 2000
  synthetic:
    back-translate:
      beam: 1
train:
  synthetic-ratio: 4
  max-update: 4000
  weight-decay: 0.12
