"""Train translators against learned source masks."""
