"""Reads and exports on behalf of a user, each of which writes its custody event."""
