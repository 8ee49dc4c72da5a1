"""Executes each submitted form once, however often it is sent. A separate app, so that backups omit its table."""
