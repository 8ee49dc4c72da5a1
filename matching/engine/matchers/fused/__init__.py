"""The default method: index shortlist, deformable alignment, calibrated terms and their fusion."""
