description: random-views-decoder, with half the source masks
extends: random-views-decoder.yaml
train:
  mask-rate: 0.075
