description: pretrain-random, with the policy's masks in both stages
extends: pretrain-random.yaml
train:
  mask-strategy: reinforce
  policy-credit: token
  policy-entropy-weight: 2
