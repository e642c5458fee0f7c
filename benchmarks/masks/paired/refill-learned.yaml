description: refill-random, with the positions chosen by a policy that prefers guessable words
extends: refill-random.yaml
train:
  mask-strategy: reinforce
  policy-credit: token
  policy-reward: guessable
