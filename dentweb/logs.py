"""Log formatting that omits personal data, so that logs can be shared with server operators."""

import logging
import traceback
from typing import Any

from django.conf import settings


class RedactingFormatter(logging.Formatter):
    """Formats an exception's traceback and type, but not its message, which may contain a name or a database row."""

    def formatException(self, exc_info: Any) -> str:
        if settings.DEBUG:
            return super().formatException(exc_info)
        exception_type, _, exception_traceback = exc_info
        return "".join(traceback.format_tb(exception_traceback)) + getattr(exception_type, "__qualname__", "")
