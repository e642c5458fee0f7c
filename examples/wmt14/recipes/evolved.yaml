description: the Evolved Transformer, on the budget of wmt14-plain
extends: [wmt14-plain, ../../table/evolved.yaml]
