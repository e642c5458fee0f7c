"""Choosing a recipe for the data, the machine and the time at hand."""
