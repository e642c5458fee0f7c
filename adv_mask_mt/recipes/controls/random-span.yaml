description: plain, with random spans masked, and MLM
extends: plain
train:
  mask-strategy: span
