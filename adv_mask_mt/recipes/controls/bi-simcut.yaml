description: simcut, with the first half of the updates on both directions
extends: simcut
train:
  bidirectional-updates: 2000
