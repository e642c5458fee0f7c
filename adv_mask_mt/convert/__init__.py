"""From checkpoints to something that translates: choosing and restoring weights, exporting, and the loader."""
