description: token, with other random masks for translation than for MLM
extends: token.yaml
train:
  translate-from: random
