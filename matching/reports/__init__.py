"""Presentation of results: the signed PDF report, SVG overlays, and the wording of verdicts and probabilities."""
