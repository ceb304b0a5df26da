"""Train, honestly score and deploy a neural classifier in seconds on a CPU."""
