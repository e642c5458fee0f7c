description: token, with whole words masked
extends: token.yaml
train:
  mask-strategy: word
