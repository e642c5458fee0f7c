description: recommended, with a policy whose picks are each rewarded by their MLM loss, and which is held near uniform
extends: [recommended, mild-policy.yaml]
train:
  mask-strategy: reinforce
  policy-reward: mlm
  policy-credit: token
  policy-entropy-weight: 2
