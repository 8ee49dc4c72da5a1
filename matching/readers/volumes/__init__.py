"""Reading of a CT or CBCT as a regular grid of the head. The entry point is `selection.iter_volumes`."""
