description: random-views, with the policy choosing the masks for the divergence that they cause
extends: random-views.yaml
train:
  mask-strategy: reinforce
