"""Tables: from the cells of a file to typed columns, and from those to features."""
