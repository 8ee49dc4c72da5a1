"""Lossless dump of database tables as JSON lines, portable between SQLite and PostgreSQL.

Django's serializers are unsuitable: they truncate times to milliseconds, which invalidates the custody log's hashes,
and they load through the current models, which do not match an older version's rows.
A JSON column is copied as text, because parsing every outline would dominate the run time.
"""

import json
from base64 import b64encode
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import IO, Any

from django.apps.registry import Apps
from django.db import connection, connections
from django.db.models import Field, JSONField, Model, TextField
from django.db.models.functions import Cast

TRANSIENT_APPS = {"sessions", "idempotency", "django_tasks_db", "django_rq"}
BATCH_ROW_COUNT = 500


def get_persistent_models(apps: Apps) -> dict[str, type[Model]]:
    """Return the models that a backup contains, keyed by table name."""
    return {
        model._meta.db_table: model
        for model in apps.get_models(include_auto_created=True)
        if model._meta.app_label not in TRANSIENT_APPS and model._meta.managed and not model._meta.proxy
    }


@contextmanager
def open_read_snapshot() -> Iterator[None]:
    """Open a read-only transaction with snapshot isolation, which blocks no writer.

    `atomic` would take SQLite's write lock, and on PostgreSQL would see concurrent commits.
    """
    with connection.cursor() as cursor:
        cursor.execute("BEGIN" if connection.vendor == "sqlite" else "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
        try:
            yield
        finally:
            cursor.execute("ROLLBACK")


def dump_table(model: type[Model], stream: IO[bytes]) -> int:
    """Write a line of column names and a line per row of `model` to `stream`, and return the row count."""
    fields = model._meta.concrete_fields
    stream.write(_encode_line([field.attname for field in fields]))
    columns = [Cast(field.attname, TextField()) if isinstance(field, JSONField) else field.attname for field in fields]
    row_count = 0
    for row in model._base_manager.order_by("pk").values_list(*columns).iterator(BATCH_ROW_COUNT):
        stream.write(_encode_line(row))
        row_count += 1
    return row_count


def load_table(model: type[Model], lines: Iterable[bytes]) -> int:
    """Insert the rows that `dump_table` wrote, and return the row count.

    This uses raw SQL, because the ORM would overwrite `auto_now` fields with the current time.
    """
    rows = map(json.loads, lines)
    fields_by_name: dict[str, Field[Any, Any]] = {field.attname: field for field in model._meta.concrete_fields}
    fields = [fields_by_name[name] for name in next(rows)]
    quote_name = connection.ops.quote_name
    columns = ", ".join(quote_name(str(field.column)) for field in fields)
    placeholders = ", ".join(["%s"] * len(fields))
    statement = f"INSERT INTO {quote_name(model._meta.db_table)} ({columns}) VALUES ({placeholders})"
    database = connections[connection.alias]

    def prepare_value(field: Field[Any, Any], value: Any) -> Any:
        return value if isinstance(field, JSONField) else field.get_db_prep_save(field.to_python(value), database)

    row_count = 0
    with connection.cursor() as cursor:
        while batch := list(islice(rows, BATCH_ROW_COUNT)):
            cursor.executemany(statement, [list(map(prepare_value, fields, row)) for row in batch])
            row_count += len(batch)
    return row_count


def _encode_line(values: Sequence[Any]) -> bytes:
    return json.dumps(values, default=_serialize_value, separators=(",", ":")).encode() + b"\n"


def _serialize_value(value: object) -> str:
    """Return a value that JSON cannot represent as the string that its field's `to_python` parses."""
    return b64encode(value).decode() if isinstance(value, bytes | memoryview) else str(value)
