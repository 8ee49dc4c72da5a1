"""Creates the data directory, which contains the database, the blobs, the search index and the secret key."""

import secrets
import stat
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile

STORE_ENTRY_NAMES = {"dentweb.sqlite3", "index", "secret-key"}
GROUP_AND_OTHER_PERMISSIONS = stat.S_IRWXG | stat.S_IRWXO


def ensure_private_directory(path: Path) -> Path:
    """Create the directory `path` with mode 0700, or restrict it to that mode, and return it.

    Exits if it is accessible to other users and contains unrelated files: restricting /tmp or a home directory would
    break other programs.
    """
    path.mkdir(mode=stat.S_IRWXU, parents=True, exist_ok=True)
    if path.stat().st_mode & GROUP_AND_OTHER_PERMISSIONS:
        entry_names = {entry.name for entry in path.iterdir()}
        if entry_names and entry_names.isdisjoint(STORE_ENTRY_NAMES):
            raise SystemExit(
                f"{path} contains other files and is accessible to other users. "
                "Set DENTWEB_DATA to a dedicated directory."
            )
        path.chmod(stat.S_IRWXU)
    return path


def get_or_create_secret(path: Path, length: int = 48) -> str:
    """Return the secret stored at `path`, first generating one from `length` random bytes if the file is missing.

    The hard link is created atomically, so concurrent processes all read the same secret.
    """
    if not path.exists():
        with NamedTemporaryFile("w", dir=path.parent) as temporary_file, suppress(FileExistsError):
            temporary_file.write(secrets.token_urlsafe(length))
            temporary_file.flush()
            path.hardlink_to(temporary_file.name)
    return path.read_text()
