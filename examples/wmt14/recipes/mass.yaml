description: wmt14-plain, after MASS has pre-trained it for as many updates as wmt14 pre-trains
extends: wmt14-plain
stages:
  pretrain:
    train:
      mono-objective: mass
      mono-optional: true
      mask-strategy: token
      max-update: 50000
