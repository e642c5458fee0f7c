"""Every patch to fairseq, each with its reason. Python imports this package at start-up, so it stays empty."""
