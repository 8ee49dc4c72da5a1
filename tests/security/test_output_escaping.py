"""User-supplied text and file names are escaped in every output format."""

import csv
import io
import json
from html.parser import HTMLParser

from django.urls import reverse

from matching.lab.benchmarks.pages import iter_urls
from matching.models import Case, Exhibit
from tests import casework

# If unescaped, it starts a spreadsheet formula and closes both kinds of quotes and every raw-text element.
MARKUP_TEXT = """=1+1"' onmarked=1 --></title></textarea></script></text><marked>&amp;{{7*7}}"""
INJECTED_NAMES = {"marked", "onmarked"}
UNSAFE_FILENAMES = ['a".html; x="', "a\r\nSet-Cookie: x=1.html", "<b>é\\.svg"]


class ParsedPage(HTMLParser):
    """Collects a page's tag and attribute names, and its text nodes and attribute values."""

    def __init__(self, html):
        super().__init__()
        self.names = set()
        self.texts = []
        self.svg_texts = []
        self._svg_depth = 0
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        if tag == "svg":
            self._svg_depth += 1
        self.names.add(tag)
        for name, value in attributes:
            self.names.add(name)
            self.handle_data(value or "")

    def handle_endtag(self, tag):
        if tag == "svg":
            self._svg_depth -= 1

    def handle_data(self, data):
        self.texts.append(data)
        if self._svg_depth:
            self.svg_texts.append(data)


def fetch_route(client, route_name, instance):
    return client.get(reverse(route_name, args=[instance.uuid]))


def test_user_text_is_escaped_in_html_svg_pdf_json_and_csv(route_fixture_factory, client_for):
    route_fixtures = route_fixture_factory(MARKUP_TEXT)
    instances = route_fixtures.instances
    client = client_for(route_fixtures.superuser)

    pages = {}
    for route_name, url in iter_urls(route_fixtures):
        response = client.get(url)
        if response.status_code == 200 and response["Content-Type"].startswith("text/html"):
            pages[route_name] = ParsedPage(response.text)
    for route_name in ("worklist", "subjects", "admin:matching_subject_changelist"):
        pages[f"{route_name}?q"] = ParsedPage(client.get(reverse(route_name), {"q": MARKUP_TEXT}).text)
    assert [name for name, page in pages.items() if page.names & INJECTED_NAMES] == []
    routes_with_text = {name for name, page in pages.items() if any(MARKUP_TEXT in text for text in page.texts)}
    assert len(routes_with_text) > 50
    assert {"case", "search", "comparison", "light-box", "board"} <= routes_with_text
    assert any(MARKUP_TEXT in text for text in pages["case"].svg_texts)

    report_response = fetch_route(client, "report", instances["snapshot"])
    assert "<marked>&amp;{{7*7}}" in casework.extract_pdf_text(report_response.getvalue())
    snapshot_response = fetch_route(client, "snapshot", instances["snapshot"])
    assert snapshot_response["Content-Type"].startswith("application/json")
    assert json.loads(snapshot_response.getvalue())["signers"][0]["reasoning"] == MARKUP_TEXT

    export_fields = {"action": "export_records", "index": 0, "_selected_action": instances["subject"].pk}
    subject_export = client.post(reverse("admin:matching_subject_changelist"), export_fields)
    import_report = fetch_route(client, "admin:matching_import_report", instances["import"])
    for response in (subject_export, import_report):
        cells = [cell for row in csv.reader(io.StringIO(response.text)) for cell in row if MARKUP_TEXT in cell]
        assert len(cells) >= 3
        assert set(cells) == {f"'{MARKUP_TEXT}"}


def test_filenames_are_escaped_in_download_headers(route_fixtures, client_for):
    instances = route_fixtures.instances
    client = client_for(route_fixtures.superuser)
    downloads = {"exhibit-original": "exhibit", "report": "snapshot", "snapshot": "snapshot"}

    for filename in UNSAFE_FILENAMES:
        Exhibit.objects.filter(pk=instances["exhibit"].pk).update(name=filename)
        Case.objects.filter(pk=instances["case"].pk).update(reference=filename)
        for route_name, model_name in downloads.items():
            response = fetch_route(client, route_name, instances[model_name])
            header = response.headers.get("Content-Disposition", "")
            unescaped_quote_count = header.replace('\\"', "").count('"')
            assert header.isascii()
            assert header.isprintable()
            assert unescaped_quote_count in (0, 2)
            assert response["X-Content-Type-Options"] == "nosniff"
            assert not response["Content-Type"].startswith(("text/html", "image/svg"))
            response.getvalue()  # consuming a streaming response closes its file
