"""Arrays in, frozen dataclasses out. Nothing here imports Django."""
