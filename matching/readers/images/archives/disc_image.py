"""ISO 9660 and UDF disc images."""

from posixpath import join
from typing import IO, BinaryIO, cast

import pycdlib

from matching.readers.images.archives.spool import MemberSpool


def copy_members(stream: IO[bytes], name: str, spool: MemberSpool) -> None:
    """Copy every file, under its name in the file system that allows the longest names."""
    disc = pycdlib.PyCdlib()
    disc.open_fp(cast(BinaryIO, stream))
    is_present_by_keyword = {
        "udf_path": disc.has_udf(),
        "rr_path": disc.has_rock_ridge(),
        "joliet_path": disc.has_joliet(),
        "iso_path": True,
    }
    path_keyword = next(keyword for keyword, is_present in is_present_by_keyword.items() if is_present)
    for directory, _, file_names in disc.walk(**{path_keyword: "/"}):
        for file_name in file_names:
            path = join(directory, file_name)
            with disc.open_file_from_iso(**{path_keyword: path}) as source:
                # ISO 9660 appends a version number, and a dot to a name without a suffix.
                spool.add_stream(path.removesuffix(";1").rstrip("."), cast(IO[bytes], source))
