description: "model: 4+4 layers of width 128, with pre-norm and one shared embedding"
train:
  arch: transformer_multi30k_tiny
  encoder-normalize-before: true
  decoder-normalize-before: true
  share-all-embeddings: true
