description: plain, with the dropout of the two-view candidates
extends: plain
train:
  dropout: 0.1
