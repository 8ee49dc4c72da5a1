"""Dental charts: findings per tooth, WinID and NCIC codes, comparison and search."""
