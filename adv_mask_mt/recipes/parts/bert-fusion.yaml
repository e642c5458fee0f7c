description: "model: a plain stage, then a BERT-fused one; it needs --bert, and keeps only sizes that are set by flags"
train:
  arch: bert_fused_transformer
stages:
  plain:
    train:
      arch: transformer
      bert: null
      bert-drop-net: null
      bert-on-masks: null
      bert-cache: null
      bert-cache-gb: null
