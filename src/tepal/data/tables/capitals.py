"""Whether a column's capitals mean something, as in `Aa` and `AA`, or are only how it was typed."""

import re
from collections import Counter, defaultdict

import numpy as np

from tepal.data.tables.cells import Cells
from tepal.data.tables.spelling import value_key

_MILLI_OR_MEGA = re.compile(r"[mM][A-ZΩ][a-z]{0,2}")
_SYMBOL = re.compile(rf"[^\W\d]|(?i:(?:([a-z])[/|]?\1){{1,4}})|{_MILLI_OR_MEGA.pattern}")
"""A letter, a genotype or a unit."""
_MOST_WORDS = 10_000


def cased_keys(cells: Cells) -> tuple[str, ...]:
    """The keys of the column's symbols if case tells them apart, and otherwise none.

    People type words and one-letter answers in either case, but seldom in each equally often.
    """
    words = enumerate(cells.words[:_MOST_WORDS])
    symbols = {code: word for code, word in words if _SYMBOL.fullmatch(word)}
    if len(set(map(str.lower, symbols.values()))) == len(symbols):
        return ()
    counts = np.bincount(cells.codes, minlength=len(cells.words))
    spellings: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for code, word in symbols.items():
        if counts[code]:
            spellings[value_key(word)][word] += counts[code]
    twins = [counted.most_common(2) for counted in spellings.values() if len(counted) > 1]
    even = [
        (one, other) for (one, most), (other, next_most) in twins if next_most >= max(2, most / 3)
    ]
    units = any(one[1:] == other[1:] and _MILLI_OR_MEGA.fullmatch(one) for one, other in even)
    keys = spellings.keys()
    answers = len(keys) <= 3 and any(set(pair) <= keys for pair in ("yn", "tf", "mf"))
    meant = units or len(twins) >= 5 or (2 * len(even) >= len(keys) and not answers)
    return tuple(sorted(keys)) if meant else ()
