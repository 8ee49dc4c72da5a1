"""Detects what a request reveals and what it writes."""

import re
from contextlib import contextmanager

from django.db import connection

SECRET = "Zyxwvut"  # the value of every free-text field in the route fixtures
WRITE_PATTERN = re.compile(r'(?:INSERT INTO|UPDATE|DELETE FROM) "(\w+)"')
READ_SIDE_EFFECT_TABLES = {"django_session", "matching_event"}  # the only tables that a GET may modify


@contextmanager
def trace_written_tables():
    """Yield a set that collects the name of each table that this thread writes to."""
    tables = set()

    def trace_statement(execute, sql, *arguments):
        tables.update(WRITE_PATTERN.findall(sql))
        return execute(sql, *arguments)

    with connection.execute_wrapper(trace_statement):
        yield tables
