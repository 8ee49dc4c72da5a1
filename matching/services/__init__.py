"""Every use case, once. Pages, the admin, tasks and commands only call these."""
