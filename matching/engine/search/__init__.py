"""The entry points of a search, for every method and modality."""
