description: random-views-fewer, with the policy of learned-views-guessable
extends: random-views-fewer.yaml
train:
  mask-strategy: reinforce
  policy-reward: guessable
  policy-credit: token
