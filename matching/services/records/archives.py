"""Selects the exhibits that are retired and restored together with the archive that contains them."""

from collections.abc import Iterable

from matching.models import Exhibit


def find_dependent_members(archive: Exhibit, active_exhibits: Iterable[Exhibit]) -> list[Exhibit]:
    """Return the `active_exhibits` in `archive` that were received neither separately nor in another active archive."""
    if not archive.member_hashes:
        return []
    other_exhibits = [exhibit for exhibit in active_exhibits if exhibit != archive]
    hashes = set(archive.member_hashes).difference(*(exhibit.member_hashes for exhibit in other_exhibits))
    return [exhibit for exhibit in other_exhibits if exhibit.sha256 in hashes and exhibit.only_in_archives]


def find_restorable_members(archive: Exhibit) -> list[Exhibit]:
    """Return the members of `archive` that were retired with an archive, not individually."""
    hashes = set(archive.member_hashes)
    return [exhibit for exhibit in archive.owner.exhibits.filter(retired_with_archive=True) if exhibit.sha256 in hashes]
