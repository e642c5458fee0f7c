description: for about 10,000 pairs on a CPU; 2+2 layers of width 128, with a clean and a randomly masked view
extends: [plain, masked-views]
train:
  dropout: 0.1
