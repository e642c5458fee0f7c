description: plain, with random whole words masked, and MLM
extends: plain
train:
  mask-strategy: word
