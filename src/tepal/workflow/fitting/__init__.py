"""Following a recipe on some rows, on all the cores and so that it can be resumed."""
