"""The sections of the PDF reports. Each function writes one, or nothing if it has no content."""
