description: the paper's settings for IWSLT14 (6+6 layers, width 512), pre-training and then masked fine-tuning
# The paper gives the depth, the width, the heads, Adam's rate and the batch. The rest follows fairseq's IWSLT14
# example, and the length of each stage is our own choice, not tuned.
extends: paper-optimizer
train:
  arch: transformer_iwslt_de_en
  encoder-attention-heads: 8
  decoder-attention-heads: 8
  share-all-embeddings: true
  dropout: 0.3
  weight-decay: 0.0001
  pretrain-updates: 10000
  max-update: 110000
  keep-last-epochs: 10
translate:
  average-last: 10
  beam: 5
  length-penalty: 1.0
