"""Feature extraction for dental radiographs."""
