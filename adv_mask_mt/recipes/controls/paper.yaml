description: plain, with learned masks and MLM
extends: plain
train:
  mask-strategy: reinforce
