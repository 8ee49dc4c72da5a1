"""Training of the view classifier."""
