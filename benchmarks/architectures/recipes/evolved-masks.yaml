extends: [evolved, masked-views]
train:
  dropout: 0.1
