from html.parser import HTMLParser


class Prefilled(HTMLParser):
    """What a browser would send for a page's forms."""

    def __init__(self, page):
        super().__init__()
        self.values, self.name, self.in_text = {}, None, False
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        self.name, self.in_text = given.get("name", self.name), tag == "textarea"
        if tag == "input" and given.get("type") == "checkbox":
            self.values |= {self.name: "on"} if "checked" in given else {}
        elif tag == "input" and given.get("type") == "radio":
            self.values |= {self.name: given["value"]} if "checked" in given else {}
        elif (tag == "input" and given.get("type") != "file") or (
            tag == "option" and ("selected" in given or self.name not in self.values)
        ):
            self.values[self.name] = given.get("value", "")

    def handle_data(self, text):
        if self.in_text:
            self.values[self.name], self.in_text = text, False
