description: "part: the Evolved Transformer at its base size, 3+4 cells of width 512, with one cosine decay"
train:
  arch: evolved_transformer
  lr-scheduler: cosine
