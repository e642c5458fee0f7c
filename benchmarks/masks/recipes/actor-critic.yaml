description: the shipped actor-critic, with a mild policy
extends: [actor-critic, mild-policy.yaml]
