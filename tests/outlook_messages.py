"""A minimal writer of Outlook messages: MS-OXMSG properties in an MS-CFB compound file of version 4."""

import struct
from datetime import datetime

SECTOR_BYTES = 4096
MINI_SECTOR_BYTES = 64
END_OF_CHAIN = 0xFFFFFFFE
NO_ENTRY = 0xFFFFFFFF
FAT_SECTOR = 0xFFFFFFFD
STORAGE, STREAM, ROOT = 1, 2, 5
STRING_TYPE, BINARY_TYPE = 0x001F, 0x0102


def encode_outlook_message(files):
    """Return a message from Quay Dental, sent on 2024-05-20, with `files` (bytes by name) attached."""
    sent_ticks = int((datetime(2024, 5, 20, 9, 30) - datetime(1601, 1, 1)).total_seconds()) * 10**7
    root = _create_property_streams(
        header=struct.pack("<8x4I8x", 0, len(files), 0, len(files)),
        fixed_values={0x00390040: sent_ticks},
        values={
            0x001A: "IPM.Note",
            0x0C1A: "Quay Dental",
            0x0C1F: "quay@example.org",
            0x1000: "36 was filled in 2019.",
        },
    )
    for index, (name, data) in enumerate(files.items()):
        attachment = _create_property_streams(bytes(8), {0x37050003: 1}, {0x3707: name, 0x3701: data})
        root[f"__attach_version1.0_#{index:08X}"] = attachment
    return _encode_compound_file(root)


def _create_property_streams(header, fixed_values, values):
    streams = {}
    records = [struct.pack("<IIQ", tag, 0, value) for tag, value in fixed_values.items()]
    for property_id, value in values.items():
        tag = property_id << 16 | (STRING_TYPE if isinstance(value, str) else BINARY_TYPE)
        content = value.encode("utf-16-le") if isinstance(value, str) else value
        streams[f"__substg1.0_{tag:08X}"] = content
        records.append(struct.pack("<IIQ", tag, 0, len(content)))
    return streams | {"__properties_version1.0": header + b"".join(records)}


class _SectorPool:
    def __init__(self, sector_bytes):
        self.sector_bytes = sector_bytes
        self.content = b""
        self.chain_table = []

    def add_chain(self, data):
        """Append `data`, and return the index of its first sector."""
        start = len(self.chain_table)
        sector_count = -(-len(data) // self.sector_bytes)
        self.chain_table += [*range(start + 1, start + sector_count), END_OF_CHAIN]
        self.content += data.ljust(sector_count * self.sector_bytes, b"\0")
        return start

    def encode_table(self):
        return struct.pack(f"<{len(self.chain_table)}I", *self.chain_table).ljust(SECTOR_BYTES, b"\xff")


def _encode_compound_file(root):
    """Encode nested dicts of bytes. Siblings form a right-leaning tree, which readers accept."""
    sectors = _SectorPool(SECTOR_BYTES)
    mini_sectors = _SectorPool(MINI_SECTOR_BYTES)
    entries = [b""]

    def add_children(storage):
        sibling = NO_ENTRY
        for name, value in reversed(storage.items()):
            if isinstance(value, dict):
                entry = _encode_entry(name, STORAGE, sibling, add_children(value), 0, 0)
            else:
                start = (mini_sectors if len(value) < SECTOR_BYTES else sectors).add_chain(value)
                entry = _encode_entry(name, STREAM, sibling, NO_ENTRY, start, len(value))
            entries.append(entry)
            sibling = len(entries) - 1
        return sibling

    first_child = add_children(root)
    mini_stream_start = sectors.add_chain(mini_sectors.content)
    entries[0] = _encode_entry("Root Entry", ROOT, NO_ENTRY, first_child, mini_stream_start, len(mini_sectors.content))
    directory_start = sectors.add_chain(b"".join(entries))
    mini_table_start = sectors.add_chain(mini_sectors.encode_table())
    table_start = len(sectors.chain_table)
    sectors.chain_table.append(FAT_SECTOR)
    header = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + struct.pack("<16x5H6x", 0x3E, 4, 0xFFFE, 12, 6)
    header += struct.pack("<10I", 1, 1, directory_start, 0, 4096, mini_table_start, 1, END_OF_CHAIN, 0, table_start)
    return header.ljust(512, b"\xff").ljust(SECTOR_BYTES, b"\0") + sectors.content + sectors.encode_table()


def _encode_entry(name, entry_type, sibling, child, start, size):
    encoded_name = f"{name}\0".encode("utf-16-le")
    return struct.pack(
        "<64sHBB3I36xIQ", encoded_name, len(encoded_name), entry_type, 1, NO_ENTRY, sibling, child, start, size
    )
