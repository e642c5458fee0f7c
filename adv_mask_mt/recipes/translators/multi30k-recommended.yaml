description: for about 30,000 pairs on a CPU or a GPU; 4+4 layers of width 128, with the masks of recommended
extends: [multi30k-cpu, masked-views]
train:
  dropout: 0.1
