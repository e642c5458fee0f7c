description: simcut, with the policy choosing the source blanks for the divergence that they cause
extends: simcut
train:
  mask-strategy: reinforce
