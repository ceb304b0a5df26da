"""Marks on a plain background: learning their form, and redrawing new pictures in it."""
