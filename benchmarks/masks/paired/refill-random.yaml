description: token, with 15% masks that MLM refills for translation
extends: token.yaml
train:
  translate-from: refilled
  mask-rate: 0.15
