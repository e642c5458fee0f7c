description: random-views-decoder, with the policy
extends: random-views-decoder.yaml
train:
  mask-strategy: reinforce
