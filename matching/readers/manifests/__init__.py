"""Parsing of the CSV or XLSX manifest of a bulk import. The entry point is `rows.read_manifest`."""
