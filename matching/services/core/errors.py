"""Exceptions raised by services. Pages and commands display their messages to the user verbatim."""

import errno
import sqlite3

POSTGRES_DISK_FULL_SQLSTATE = "53100"
SQLITE_DISK_FULL_CODES = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_SHMSIZE)


class ServiceError(ValueError):
    """A service rejected a request because of invalid input or state."""


class ConflictError(ServiceError):
    """The record was modified concurrently."""


class ConfirmationRequiredError(ServiceError):
    """The change would discard entered work. Repeat the call with `losses` accepted to apply it."""

    def __init__(self, losses: list[str]) -> None:
        super().__init__(f"Nothing was changed, because this would discard work. {' '.join(losses)}")
        self.losses = losses


def is_disk_full(error: BaseException | None) -> bool:
    """Return whether `error` reports exhausted disk space, from the file system, SQLite or PostgreSQL."""
    if isinstance(error, OSError):
        return error.errno in (errno.ENOSPC, errno.EDQUOT)
    driver_error = error and error.__cause__  # Django wraps the database driver's exception
    sqlite_code = getattr(driver_error, "sqlite_errorcode", None)
    postgres_sqlstate = getattr(driver_error, "sqlstate", None)
    return sqlite_code in SQLITE_DISK_FULL_CODES or postgres_sqlstate == POSTGRES_DISK_FULL_SQLSTATE
