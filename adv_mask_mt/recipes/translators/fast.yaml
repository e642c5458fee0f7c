description: for about 10,000 pairs on a CPU, in a few minutes; 2+2 layers of width 128, with Muon and random masks
extends: [two-layer-model, muon-budget, masked-views]
train:
  dropout: 0.1
  consistency-weight: null
  no-epoch-checkpoints: true
