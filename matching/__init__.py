"""Identification of unidentified remains from radiographs."""
