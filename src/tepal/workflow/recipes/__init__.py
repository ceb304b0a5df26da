"""What is to be trained: a network and its settings, from a name, a file or the data."""
