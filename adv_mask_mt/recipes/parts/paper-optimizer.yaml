description: "budget: the paper's Adam at 5e-4 on 128 sentences, in fp16 on a GPU; it sets no length"
train:
  label-smoothing: 0.1
  optimizer: adam
  adam-betas: (0.9, 0.98)
  lr: 0.0005
  lr-scheduler: inverse_sqrt
  warmup-updates: 4000
  batch-size: 128
on-gpu:
  fp16: true
