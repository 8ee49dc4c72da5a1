"""No page shows an FDI number to a user who chose Universal notation. It is here to share the route fixtures."""

import re
from html.parser import HTMLParser

from matching.engine.charts.findings import Finding, Status
from matching.engine.charts.history import HistoryEntry
from matching.engine.charts.notation import Notation
from matching.lab.benchmarks.pages import iter_urls
from matching.models import Match
from matching.services.core import preferences
from matching.services.records import charts

LABEL_ATTRIBUTES = {"title", "aria-label", "alt", "placeholder", "data-name"}
# The numbers 33 to 48 exist only in FDI. A text is tooth numbers if it is only a list, or if they follow "tooth".
FDI_ONLY_NUMBER = r"(?:3[3-8]|4[1-8])"
FDI_TEXT = re.compile(
    rf"\bFDI\b|^(?:\d+(?:, |–| to ))*{FDI_ONLY_NUMBER}(?:(?:, |–| to )\d+)*$"
    rf"|\b(?:[Tt]ooth|[Tt]eeth|Universal):? {FDI_ONLY_NUMBER}\b"
)
# The controls that choose a notation, and the headings of exported records, name both.
NOTATION_CHOICES = {"FDI", "FDI (11 to 48)", "WinID, FDI numbers"}
PAGES_WITH_TEETH = {
    "case",
    "subject",
    "chart",
    "history",
    "comparison",
    "radiograph",
    "light-box",
    "candidate-evidence",
}


class VisibleText(HTMLParser):
    """Collects the text nodes and labels of a page, except the counts in elements of class "num"."""

    def __init__(self, html):
        super().__init__()
        self.texts = []
        self._is_skipping = False
        self._tag = ""
        self.feed(html)

    def handle_starttag(self, tag, attribute_list):
        attributes = dict(attribute_list)
        self._tag = tag
        self._is_skipping = tag in {"script", "textarea"} or "num" in (attributes.get("class") or "").split()
        self.texts += [value for name, value in attribute_list if name in LABEL_ATTRIBUTES and value]

    def handle_endtag(self, tag):
        self._is_skipping = False

    def handle_data(self, data):
        text = " ".join(data.split())
        is_notation_choice = self._tag in {"button", "option", "label"} and text in NOTATION_CHOICES
        if not self._is_skipping and not is_notation_choice:
            self.texts.append(text)


def find_fdi_texts(client, urls):
    """Return the texts that name FDI or look like FDI numbers, by the name of each of `urls` that serves a page."""
    texts_by_route = {}
    for route_name, url in urls.items():
        response = client.get(url)
        if response.status_code == 200 and response["Content-Type"].startswith("text/html"):
            texts_by_route[route_name] = list(filter(FDI_TEXT.search, VisibleText(response.text).texts))
    return texts_by_route


def test_no_page_shows_fdi_numbers_to_a_universal_user(route_fixtures, client_for):
    instances = route_fixtures.instances
    Match.objects.update(teeth=[[0, 0]])
    history = [HistoryEntry("2019", (36,), Finding(Status.EXTRACTED))]
    history_chart = charts.save_history(
        charts.build_blank_chart(instances["subject"]), history, by=route_fixtures.examiner
    )
    urls = {
        route_name: url
        for route_name, url in iter_urls(route_fixtures)
        if "?" not in route_name and (not route_name.startswith("admin") or "matching" in route_name)
    }
    urls["history"] = history_chart.get_absolute_url()
    client = client_for(route_fixtures.superuser)
    fdi_texts = find_fdi_texts(client, {route_name: urls[route_name] for route_name in PAGES_WITH_TEETH})
    assert {route_name for route_name, texts in fdi_texts.items() if texts} == PAGES_WITH_TEETH

    preferences.set_notation(route_fixtures.superuser, Notation.UNIVERSAL)

    universal_texts = find_fdi_texts(client, urls)
    assert universal_texts.keys() > PAGES_WITH_TEETH
    assert {route_name: texts[:3] for route_name, texts in universal_texts.items() if texts} == {}
