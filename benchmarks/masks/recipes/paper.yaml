description: the shipped paper, with a mild policy
extends: [paper, mild-policy.yaml]
