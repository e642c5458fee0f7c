"""The run folder, and the `fairseq-train` command that fills it."""
