"""Displays the written records of a case or subject, from which an examiner transcribes a chart."""

from django.contrib.auth.models import User
from django.db.models import Exists, OuterRef, Q

from matching.models import Case, Exhibit, Radiograph, Subject
from matching.models.intake import ExhibitKind
from matching.readers.images.documents import DocumentPage, read_document_page
from matching.readers.images.parsed_file import UnreadableFileError
from matching.services.core import custody_log
from matching.services.core.errors import ServiceError
from matching.services.storage import blob_store

_READABLE_KINDS = (ExhibitKind.DOCUMENT, ExhibitKind.IMAGE, ExhibitKind.PHOTOGRAPH)  # the likeliest record first


def list_documents(owner: Case | Subject) -> list[Exhibit]:
    """Return the active exhibits of `owner` that may be written records: PDFs, and files with no analysed film."""
    has_analysed_film = Exists(Radiograph.objects.filter(exhibit=OuterRef("pk")).exclude(analysis=None))
    exhibits = owner.exhibits.active().filter(Q(name__iendswith=".pdf") | ~has_analysed_film, kind__in=_READABLE_KINDS)
    return sorted(exhibits, key=lambda exhibit: (_READABLE_KINDS.index(ExhibitKind(exhibit.kind)), exhibit.pk))


def view_document_page(user: User, exhibit: Exhibit, page_index: int) -> DocumentPage:
    """Return the page of `exhibit` at the 0-based `page_index`, and log the view. The caller authorizes `exhibit`."""
    if exhibit.kind not in _READABLE_KINDS:
        raise ServiceError("This file is not a document or a scan.")
    try:
        page = read_document_page(blob_store.ORIGINALS.read(exhibit.sha256), page_index)
    except UnreadableFileError as error:
        raise ServiceError(str(error)) from None
    custody_log.record_view(user, exhibit)
    return page
