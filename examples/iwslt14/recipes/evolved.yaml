description: the Evolved Transformer, on the budget of iwslt14-plain
extends: [iwslt14-plain, ../../table/evolved.yaml]
