"""Responses that carry a report: an attachment, or the pages of a preview."""

from django.http import HttpResponse
from django.shortcuts import render
from django.utils.http import content_disposition_header
from django.utils.text import slugify

from matching.presenters.data_urls import embed_image
from matching.views.http import Request


def build_attachment(content: bytes, name: str, extension: str) -> HttpResponse:
    filename = f"{slugify(name, allow_unicode=True)}.{extension}"
    disposition = content_disposition_header(as_attachment=True, filename=filename)
    return HttpResponse(content, content_type=f"application/{extension}", headers={"Content-Disposition": disposition})


def render_preview(request: Request, pdf: bytes, *, sign_label: str) -> HttpResponse:
    """Return the content of the preview dialog for a script's request, and otherwise `pdf` as a download."""
    from matching.reports.page_images import render_pages  # PDFium is slow to import

    if not request.htmx:
        return build_attachment(pdf, "preview not signed", "pdf")
    context = {"pages": list(map(embed_image, render_pages(pdf))), "sign_label": sign_label}
    return render(request, "reports/preview.html", context)
