"""Table files and frames of every format, read as grids of cells."""
