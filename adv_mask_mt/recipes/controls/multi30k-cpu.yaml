description: the paper's learned masks, on the model and budget of multi30k-recommended
extends: [tiny-model, short-budget]
train:
  dropout: 0.15
  warmup-updates: 600
  max-update: 6000
  max-tokens: 2048
  keep-last-epochs: 3
translate:
  average-last: 3
