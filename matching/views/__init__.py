"""Views for pages and htmx fragments. Each loads a record, checks access, calls a service and renders a template."""
