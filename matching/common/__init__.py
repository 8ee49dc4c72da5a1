"""Small utilities that depend on neither Django nor the matching engine."""
