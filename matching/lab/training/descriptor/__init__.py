"""Training of the dental descriptor network."""
