"""From a CT or CBCT volume to its jaws, and from those to derived radiographs."""
