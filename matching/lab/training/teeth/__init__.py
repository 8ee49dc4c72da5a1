"""Training of the tooth segmenter and the restoration filter."""
