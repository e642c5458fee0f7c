extends: [bert-fused, masked-views]
train:
  dropout: 0.1
  bert: distilbert/distilbert-base-uncased
  bert-on-masks: skip
