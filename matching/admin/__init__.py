"""The Django admin for AM records. It lists only the user's incidents, and writes only through services."""

from matching.admin import accounts, erasure, exhibits, imports, radiographs, subjects

__all__ = ["accounts", "erasure", "exhibits", "imports", "radiographs", "subjects"]
