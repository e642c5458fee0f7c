description: random-word, with the words chosen by actor-critic
extends: random-word
train:
  mask-strategy: actor_critic
