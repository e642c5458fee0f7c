description: BERT-fused at the size and budget of wmt14-plain; give --bert, and that run's weights to --finetune-from-model
extends: wmt14-plain
train:
  arch: bert_fused_transformer
