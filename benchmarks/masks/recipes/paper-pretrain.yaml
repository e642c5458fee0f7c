description: the shipped paper-pretrain, with a mild policy
extends: [paper-pretrain, mild-policy.yaml]
