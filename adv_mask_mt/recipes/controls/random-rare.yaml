description: random-token, with the tokens of rare words masked more often
extends: plain
train:
  mask-strategy: rare
