description: random-views-decoder, with each of the policy's picks rewarded for being hard but guessable
extends: random-views-decoder.yaml
train:
  mask-strategy: reinforce
  policy-reward: guessable
  policy-credit: token
