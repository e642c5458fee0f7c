description: wmt14-plain, with the masks and the two views of recommended
# The dropout stays the baseline's, since that of recommended was chosen for a far smaller model.
extends: wmt14-plain
train:
  mask-strategy: token
  mask-rate: 0.075
  decoder-mask-rate: 0.15
  consistency-weight: 1
