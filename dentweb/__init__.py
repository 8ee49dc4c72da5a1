"""The Django project: settings, URLs and the `dentweb` command."""
