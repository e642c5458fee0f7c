extends: [weighted, masked-views]
train:
  dropout: 0.1
