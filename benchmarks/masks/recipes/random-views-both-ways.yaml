description: random-views-decoder, with the first half of the updates on both directions
extends: random-views-decoder.yaml
train:
  bidirectional-updates: 2000
