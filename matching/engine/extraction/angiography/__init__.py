"""Feature extraction for coronary angiograms."""
