description: plain, and then as many updates again with every layer attending to the encoder named by --bert
extends: [plain, bert-fusion]
train:
  encoder-embed-dim: 128
  encoder-ffn-embed-dim: 256
  encoder-attention-heads: 4
  decoder-attention-heads: 4
