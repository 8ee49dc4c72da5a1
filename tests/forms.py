"""Reads the values that a browser would submit from a page."""

from html.parser import HTMLParser

IGNORED_INPUT_TYPES = {"submit", "file"}


class FormParser(HTMLParser):
    """Collects the default values of each plain POST form that submits to its own page."""

    def __init__(self):
        super().__init__()
        self.forms = []
        self._fields = {}
        self._select_name = None
        self._textarea_name = None

    def handle_starttag(self, tag, attribute_list):
        attributes = dict(attribute_list)
        name = attributes.get("name")
        if tag == "form":
            self._fields = {}
            if attributes.get("method") == "post" and not attributes.get("action"):
                self.forms.append(self._fields)
        elif tag == "select":
            self._select_name = name
        elif tag == "option" and ("selected" in attributes or self._select_name not in self._fields):
            self._fields[self._select_name] = attributes.get("value", "")
        elif tag == "textarea":
            self._textarea_name = name
        elif tag == "input" and name and attributes.get("type") not in IGNORED_INPUT_TYPES:
            if attributes.get("type") not in ("checkbox", "radio"):
                self._fields[name] = attributes.get("value", "")
            elif "checked" in attributes:
                self._fields[name] = attributes.get("value", "on")

    def handle_data(self, data):
        if self._textarea_name:
            self._fields[self._textarea_name] = data.removeprefix("\n")

    def handle_endtag(self, tag):
        self._textarea_name = None


def get_form_fields(client, url):
    """Return the default values of the first such form at `url`, with its CSRF token, or {} if there is none."""
    response = client.get(url)
    parser = FormParser()
    if response.status_code == 200 and response["Content-Type"].startswith("text/html"):
        parser.feed(response.text)
    return parser.forms[0] if parser.forms else {}
