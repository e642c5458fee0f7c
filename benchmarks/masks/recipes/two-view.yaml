description: the shipped two-view, with a mild policy
extends: [two-view, mild-policy.yaml]
