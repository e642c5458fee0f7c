description: for about 160,000 pairs on a GPU; 6+6 layers of width 512, with the masks of recommended
# The dropout stays the baseline's, since that of recommended was chosen for a far smaller model.
extends: [iwslt14-plain, masked-views]
