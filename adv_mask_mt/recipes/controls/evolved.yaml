description: plain, with the Evolved Transformer's cells; 1+1 of them have about the parameters of 2+2 layers
extends: plain
train:
  arch: evolved_transformer
  encoder-layers: 1
  decoder-layers: 1
  encoder-embed-dim: 128
  encoder-ffn-embed-dim: 256
  encoder-attention-heads: 4
  decoder-attention-heads: 4
