"""Parsers for the files that users import: images and bulk-import manifests."""
