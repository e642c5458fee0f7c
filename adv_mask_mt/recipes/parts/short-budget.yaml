description: "budget: 4,000 updates of 1,536 tokens, with Adam and a linear decay"
train:
  label-smoothing: 0.1
  optimizer: adam
  adam-betas: (0.9, 0.98)
  clip-norm: 1.0
  lr: 0.004
  lr-scheduler: polynomial_decay
  warmup-updates: 400
  end-learning-rate: 0.0002
  max-update: 4000
  max-tokens: 1536
