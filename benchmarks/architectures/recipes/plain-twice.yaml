extends: plain
train:
  max-update: 8000
