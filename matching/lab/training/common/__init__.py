"""The training loop, data sources and layers that several networks share."""
