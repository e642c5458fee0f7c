description: plain, with a randomly blanked view pulled towards the clean one (after SimCut)
# SimCut zeroes the embeddings of its blanks. Here they become the mask symbol, as in every other recipe.
extends: plain
train:
  mask-strategy: token
  mask-rate: 0.05
  decoder-mask-rate: 0.05
  mask-corruption: blank
  mlm-weight: 0
  consistency-weight: 3
  consistency-loss: clean
