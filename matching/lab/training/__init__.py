"""Training the shipped networks. Needs the `train` extra, and runs with or without Django."""
