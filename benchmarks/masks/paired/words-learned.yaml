description: words-random, with the words chosen by actor-critic
extends: [words-random.yaml, ../recipes/mild-policy.yaml]
train:
  mask-strategy: actor_critic
