"""The fairseq plug-in. `plugin.install` registers it."""
