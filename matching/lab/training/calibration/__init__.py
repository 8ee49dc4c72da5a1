"""Fitting of the quantisers, impostor tails and densities that ship beside the networks."""
