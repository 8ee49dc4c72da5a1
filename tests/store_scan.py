"""Searches every byte of a store, including the content of archives, PDFs and compressed pixels."""

import io
import subprocess
import zipfile
import zlib
from contextlib import suppress

from django.apps import apps
from django.db import connection

from tests import casework


def iter_decoded(content):
    """Yield `content`, followed by its PDF text, its zip members (recursively) or its zlib-decompressed form."""
    yield content
    if content.startswith(b"%PDF"):
        yield casework.extract_pdf_text(content).encode()
    elif zipfile.is_zipfile(io.BytesIO(content)):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            for member in archive.infolist():
                yield from iter_decoded(archive.read(member))
    else:
        with suppress(zlib.error):
            yield zlib.decompress(content)


def find_occurrences(directory, text):
    """Return the files under `directory`, the tables and the SQLite files that contain `text` in any case."""
    search_bytes = text.lower().encode()
    locations = []
    for path in directory.rglob("*"):
        contents = [path.name.encode(), *(iter_decoded(path.read_bytes()) if path.is_file() else ())]
        if any(search_bytes in content.lower() for content in contents):
            locations.append(str(path.relative_to(directory)))
    for model in apps.get_models():
        if search_bytes in str(list(model._base_manager.values_list())).lower().encode():
            locations.append(model._meta.db_table)
    if connection.vendor == "sqlite":
        # Read by another process, because closing the file here would release this process's locks on it.
        database = connection.settings_dict["NAME"]
        command = ["grep", "-Fils", text, database, f"{database}-wal"]
        locations.extend(subprocess.run(command, capture_output=True, text=True).stdout.splitlines())
    return locations
