description: plain, with random tokens masked, and MLM
extends: plain
train:
  mask-strategy: token
