description: "budget: small batches, small relative steps and no dropout; `train --from` sets its length and its rate"
train:
  mask-strategy: none
  mlm-weight: 0
  dropout: 0.0
  optimizer: relative_adafactor
  lr: 0.0007
  lr-scheduler: polynomial_decay
  warmup-updates: 15
  max-update: 1000
  max-tokens: 256
  required-batch-size-multiple: 1
  sort-by-longer-side: true
  sampled-softmax: 0.002
  max-tokens-valid: 1024
  max-valid-steps: 2    # a glance, since chrF chooses the weights
  skip-invalid-size-inputs-valid-test: true
  no-epoch-checkpoints: true
