description: plain, with two dropout draws pulled together (R-Drop)
extends: plain
train:
  consistency-weight: 2.5
