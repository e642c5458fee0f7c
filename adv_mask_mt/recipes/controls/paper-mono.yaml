description: fast, with learned masks, after the encoder's MLM has trained against them on monolingual text
extends: random-mono
train:
  mask-strategy: reinforce
