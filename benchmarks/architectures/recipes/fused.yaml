extends: bert-fused
train:
  bert: distilbert/distilbert-base-uncased
