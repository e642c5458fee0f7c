description: random-views-fewer, with the policy rewarded by the translation loss
extends: random-views-fewer.yaml
train:
  mask-strategy: reinforce
  policy-reward: translation
