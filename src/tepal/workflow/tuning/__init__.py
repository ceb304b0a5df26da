"""Searching for a better recipe, and scoring it on rows that the search never saw."""
