"""Random changes to training images, on the training device."""
