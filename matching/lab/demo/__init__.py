"""Demonstration data: synthetic people, loaded through the same services as real records."""
