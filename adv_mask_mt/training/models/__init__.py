"""The architectures, and the adapter through which training uses a model."""
