"""Training of the vessel segmenter and the vessel descriptor."""
