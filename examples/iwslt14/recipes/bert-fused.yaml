description: BERT-fused at the size and budget of iwslt14-plain; give --bert, and that run's weights to --finetune-from-model
extends: iwslt14-plain
train:
  arch: bert_fused_transformer
  encoder-ffn-embed-dim: 1024
