description: r-drop, with the dropout and the weight of recommended
extends: r-drop
train:
  consistency-weight: 1
  dropout: 0.1
