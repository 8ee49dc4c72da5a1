"""Network failures between Chromium and the test server."""


def drop_next_response(page, url_pattern):
    """The next request that matches `url_pattern` reaches the server, but its response does not reach `page`."""

    def abort_after_fetch(route):
        route.fetch()
        route.abort()

    page.route(url_pattern, abort_after_fetch, times=1)


def ignore_network_errors(page_for):
    """Remove the console errors that Chromium and htmx log for a failed request."""
    markers = ("net::ERR_", "htmx:sendError", "htmx:afterRequest")
    page_for.errors[:] = [error for error in page_for.errors if not any(marker in error for marker in markers)]
