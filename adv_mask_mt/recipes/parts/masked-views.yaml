description: "method: train on each batch twice, once clean and once with random masks"
train:
  mask-strategy: token
  mask-rate: 0.075
  decoder-mask-rate: 0.15
  consistency-weight: 1
