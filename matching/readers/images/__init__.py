"""Reading of radiographs from files. The entry point is `traversal.read_path`, and `parsed_file` defines the types.

This module imports nothing, so that the decoder process starts without OpenCV or the neural networks.
"""
