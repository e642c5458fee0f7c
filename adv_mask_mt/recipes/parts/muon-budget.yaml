description: "budget: 2,000 updates of 1,536 tokens, with Muon, a linear decay and a sampled softmax"
extends: short-budget
train:
  optimizer: muon
  lr: 0.012
  weight-decay: 0.25
  warmup-updates: 60
  end-learning-rate: null
  max-update: 2000
  sampled-softmax: 0.15
on-gpu:
  sampled-softmax: 1    # a GPU would have to wait for each sample
