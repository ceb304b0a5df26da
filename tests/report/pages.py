"""Reading a report back, and awkward data to report on."""

from html.parser import HTMLParser

import numpy as np
import pandas as pd

MARKUP = "<b id=x>&amp;\"'"
NAMES = [MARKUP, "$x^$ or $5", "_鸢尾 붓꽃", "{{ 7 * 7 }}"]


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(html)
        self.text = " ".join(" ".join(self.texts).split())
        self.ids = [attributes["id"] for _, attributes in self.tags if "id" in attributes]

    @classmethod
    def at(cls, path):
        return cls(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.texts.append(data)

    def values(self, attribute):
        return [attributes[attribute] for _, attributes in self.tags if attribute in attributes]


def clusters(names, rows, spread=1.0):
    """A Gaussian cluster for each name."""
    random = np.random.default_rng(0)
    labels = np.arange(rows) % len(names)
    values = spread * random.normal(size=(len(names), 4))[labels] + random.normal(size=(rows, 4))
    return pd.DataFrame(values.round(3), columns=list("abcd")).assign(label=np.array(names)[labels])


def awkward():
    """Every name and category is one that a page or Matplotlib might interpret."""
    frame = clusters(NAMES, 160).set_axis([*NAMES, f"{MARKUP}target"], axis=1)
    return frame.assign(kind=np.random.default_rng(1).choice(NAMES, len(frame)))
