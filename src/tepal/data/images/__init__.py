"""Images: reading them at a working size, and bringing new ones into the training set's form."""
