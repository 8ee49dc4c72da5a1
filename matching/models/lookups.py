"""Case-insensitive lookups that fold letters beyond ASCII on SQLite, whose LIKE does not."""

import re
from typing import Any

from django.db.models import CharField, TextField, lookups


class _UnicodeCaseLookup(lookups.BuiltinLookup):
    """Compiles to a regular expression on SQLite if the value is not ASCII. LIKE is faster for the other values."""

    regex_template: str

    def as_sqlite(self, compiler: Any, connection: Any) -> Any:
        if not isinstance(self.rhs, str) or self.rhs.isascii():
            return self.as_sql(compiler, connection)
        pattern = self.regex_template.format(re.escape(self.rhs))
        return lookups.IRegex(self.lhs, pattern).as_sql(compiler, connection)


@CharField.register_lookup
@TextField.register_lookup
class UnicodeIExact(_UnicodeCaseLookup, lookups.IExact):
    regex_template = r"\A{}\Z"


@CharField.register_lookup
@TextField.register_lookup
class UnicodeIContains(_UnicodeCaseLookup, lookups.IContains):
    regex_template = "{}"
