description: the policy's settings in the studies of docs/results.md, which leave it close to uniform
train:
  policy-lr: 0.0001
  policy-entropy-weight: 0.5
  policy-advantage: paper
