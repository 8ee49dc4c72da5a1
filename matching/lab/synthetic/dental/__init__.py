"""A procedural jaw and its radiographs. Lengths are millimetres; attenuation is the negative log of transmission."""
