"""Identification accuracy of the methods on people with known identities."""
