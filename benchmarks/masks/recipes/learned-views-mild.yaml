description: random-views-fewer, with each pick rewarded by its MLM loss, and the policy held near uniform
extends: random-views-fewer.yaml
train:
  mask-strategy: reinforce
  policy-reward: mlm
  policy-credit: token
  policy-entropy-weight: 2
