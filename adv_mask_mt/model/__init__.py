"""A model on disk: its folder, its vocabulary and its decoding settings. Nothing here imports torch."""
