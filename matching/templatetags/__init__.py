"""Template tags and filters. They use services and presenters, never views."""
