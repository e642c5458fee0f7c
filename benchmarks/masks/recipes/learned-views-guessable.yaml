description: learned-views-decoder, with each pick rewarded for hiding a token that is hard but can be guessed
extends: learned-views-decoder.yaml
train:
  policy-reward: guessable
  policy-credit: token
