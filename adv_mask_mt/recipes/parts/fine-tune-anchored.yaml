description: "budget: as `fine-tune`, with Muon, small batches and no masks, for a model that is held to its own translations"
extends: fine-tune
train:
  mask-strategy: none
  decoder-mask-rate: null
  optimizer: muon
  max-tokens: 768
