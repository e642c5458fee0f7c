description: random-views-decoder, with the last tenth of the updates on clean text
extends: random-views-decoder.yaml
train:
  mask-until-update: 3600
