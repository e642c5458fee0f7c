"""Training several recipes with several seeds, and storing their scores."""
