"""The `adv-mask-mt` command: arguments and messages, no logic."""
