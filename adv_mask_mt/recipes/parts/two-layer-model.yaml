description: "model: tiny-model with 2+2 layers"
extends: tiny-model
train:
  encoder-layers: 2
  decoder-layers: 2
