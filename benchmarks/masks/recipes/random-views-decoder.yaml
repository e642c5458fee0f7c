description: random-views, with blanks in the decoder's input too
extends: random-views.yaml
train:
  decoder-mask-rate: 0.15
