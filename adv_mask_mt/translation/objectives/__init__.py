"""The named losses that a training step adds up."""
