"""From labelled data to a trained, honestly scored pipeline and its file."""
