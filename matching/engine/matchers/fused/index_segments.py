"""Immutable parts of a descriptor index, and the file from which several processes map the same ones."""

import tempfile
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from matching.engine.matchers.fused.index_codes import CELL_BITS, CODE_WORDS
from matching.engine.types.geometry import Array

MAX_SLOT_COUNT = 1 << (32 - CELL_BITS)  # in one segment, whose ids have 32 bits
_WORD = np.dtype("<i8")  # of the file's checksum and counts; every array starts at a multiple of its size


class CorruptIndexError(Exception):
    """A saved index cannot be read, and must be rebuilt from the stored features."""


class Segment(NamedTuple):
    """The entries of some feature maps, each of which has a slot, sorted by inverted list. The arrays are read-only."""

    owners: Array  # int64 (slots, 2): the key and the feature map index
    list_starts: Array  # int64 (lists + 1,): the index of each list's first entry
    codes: Array  # uint64 (entries, CODE_WORDS)
    ids: Array  # uint32 (entries,)


class Entries(NamedTuple):
    """The contents of a segment in any order, with the inverted list of each entry."""

    owners: Array
    list_indices: Array
    codes: Array
    ids: Array


def select_entries(segment: Segment, is_slot_kept: Array) -> Entries:
    """Return the entries of the slots where `is_slot_kept` is true, with those slots renumbered from 0."""
    list_sizes = np.diff(segment.list_starts)
    list_indices = np.repeat(np.arange(len(list_sizes), dtype=np.uint16), list_sizes)
    if is_slot_kept.all():
        return Entries(segment.owners, list_indices, segment.codes, segment.ids)
    slots = segment.ids >> CELL_BITS
    is_kept = is_slot_kept[slots]
    id_decrements = np.cumsum(~is_slot_kept, dtype=np.uint32) << CELL_BITS
    ids = segment.ids[is_kept] - id_decrements[slots[is_kept]]
    return Entries(segment.owners[is_slot_kept], list_indices[is_kept], segment.codes[is_kept], ids)


def build_segments(parts: Sequence[Entries], list_count: int) -> list[Segment]:
    """Merge `parts`, each with at least one slot, in order into as few segments as MAX_SLOT_COUNT allows."""
    groups: list[list[Entries]] = []
    slot_count = MAX_SLOT_COUNT
    for part in parts:
        if slot_count + len(part.owners) > MAX_SLOT_COUNT:
            groups.append([])
            slot_count = 0
        groups[-1].append(part._replace(ids=part.ids + np.uint32(slot_count << CELL_BITS)))
        slot_count += len(part.owners)
    return [_sort_entries(Entries(*map(np.concatenate, zip(*group))), list_count) for group in groups]


def _sort_entries(entries: Entries, list_count: int) -> Segment:
    order = np.argsort(entries.list_indices, kind="stable")
    list_starts = np.cumsum([0, *np.bincount(entries.list_indices, minlength=list_count)], dtype=np.int64)
    segment = Segment(entries.owners, list_starts, entries.codes[order], entries.ids[order])
    for array in segment:
        array.flags.writeable = False  # like a mapped array, so that Numba compiles one scan for both
    return segment


def write_segments(segments: Sequence[Segment], path: Path) -> None:
    """Replace `path` atomically, so that other processes read either the old index or the new."""
    checksum = 0
    with tempfile.TemporaryDirectory(dir=path.parent) as temporary_directory:
        temporary_path = Path(temporary_directory, path.name)
        with temporary_path.open("wb") as file:
            for array in _iter_stored_arrays(segments):
                file.write(array.data)
                checksum = zlib.crc32(array.data, checksum)
            file.write(np.array(checksum, _WORD).tobytes())
        temporary_path.replace(path)


def _iter_stored_arrays(segments: Sequence[Segment]) -> Iterator[Array]:
    yield np.array([len(segments)], _WORD)
    for segment in segments:
        yield np.array([len(segment.owners), len(segment.ids)], _WORD)
        yield from segment
        yield np.zeros(len(segment.ids) % 2, np.uint32)


def map_segments(path: Path, list_count: int) -> list[Segment]:
    """Return the segments that `write_segments` wrote, as views of a memory map. Raise CorruptIndexError otherwise."""
    try:
        content = np.asarray(np.memmap(path, np.uint8, "r"))
    except (OSError, ValueError) as error:
        raise CorruptIndexError(f"{path.name} cannot be read: {error}") from error
    # The scan has no bounds checks, so the checksum comes first.
    checksum = np.array(zlib.crc32(content[: -_WORD.itemsize].data), _WORD).tobytes()
    if len(content) < 2 * _WORD.itemsize or content[-_WORD.itemsize :].tobytes() != checksum:
        raise CorruptIndexError(f"{path.name} fails its CRC check.")
    offset = 0

    def read_array(dtype: DTypeLike, count: int) -> Array:
        nonlocal offset
        array = np.frombuffer(content, dtype, count, offset)
        offset += array.nbytes + -array.nbytes % _WORD.itemsize
        return array

    segments = []
    for _ in range(read_array(_WORD, 1).item()):
        slot_count, entry_count = read_array(_WORD, 2).tolist()
        owners = read_array(np.int64, 2 * slot_count).reshape(-1, 2)
        list_starts = read_array(np.int64, list_count + 1)
        codes = read_array(np.uint64, CODE_WORDS * entry_count).reshape(-1, CODE_WORDS)
        segments.append(Segment(owners, list_starts, codes, read_array(np.uint32, entry_count)))
    return segments
