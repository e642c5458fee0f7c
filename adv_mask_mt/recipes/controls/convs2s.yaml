description: fairseq's ConvS2S, 4+3 layers of width 128, on plain's budget
extends: plain
train:
  task: translation
  criterion: label_smoothed_cross_entropy
  arch: fconv
  encoder-embed-dim: 128
  decoder-embed-dim: 128
  decoder-out-embed-dim: 128
  encoder-layers: "[(128, 3)] * 4"
  decoder-layers: "[(128, 3)] * 3"
  share-input-output-embed: true
  mask-strategy: null
  encoder-normalize-before: null
  decoder-normalize-before: null
  share-all-embeddings: null
