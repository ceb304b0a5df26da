"""Which rows may give a score, and the figures that come from their answers."""
