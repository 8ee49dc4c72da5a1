"""Feature extraction: from the frames of a radiograph to a FeatureTemplate."""
