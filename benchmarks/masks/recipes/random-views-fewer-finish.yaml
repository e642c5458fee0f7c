description: random-views-fewer, with the last tenth of the updates on clean text
extends: random-views-fewer.yaml
train:
  mask-until-update: 3600
