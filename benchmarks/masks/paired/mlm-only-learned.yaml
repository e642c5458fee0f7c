description: mlm-only-random, with the policy's masks for MLM
extends: mlm-only-random.yaml
train:
  mask-strategy: reinforce
  policy-credit: token
