description: "part: fairseq's own task and loss in place of the Transformer's flags, for an fconv architecture"
train:
  task: translation
  criterion: label_smoothed_cross_entropy
  mask-strategy: null
  pretrain-updates: null
  share-all-embeddings: null
  encoder-attention-heads: null
  decoder-attention-heads: null
  dropout: 0.2
