"""Scores, comparisons of recipes, and reports. Only the report on masks imports torch."""
