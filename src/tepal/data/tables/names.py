"""What a column's name hints at. Its values must agree: a name alone settles nothing."""

import re
from functools import lru_cache
from typing import Literal, cast

Hint = Literal["row", "identifier", "postcode", "counter", "date", "remarks", "quantity"]

# The first pattern to be found in the name's words, in lower case, gives the hint.
_PATTERNS: dict[Hint, str] = {
    "row": r"^(unnamed 0|index level)|^row ?(names?|num|number|no|id)?$",
    "identifier": (
        r"\b(id|uuid|guid|identifier)$|^id\b|^(编号|序号|番号|번호)$"
        r"|^(cust|customer|user|client|patient|passenger|employee|order|sample|record)id$"
        r"|\b(ssn|phone number)$|^(tele)?phone$"
    ),
    "postcode": r"(?<!\bby )(?<!\bper )\b(zip ?(code)?\d?|post(al)? ?code|plz)$",
    "counter": r"\b(no|nr|num|number|code|key|serial)$|^(index|idx|sno|#)$",
    "date": (
        r"\b(date|datetime|timestamp|dob|birthdate|birthday|deadline|fecha)\b|datum\b|日期|日付|날짜"
        r"|ed (at|on)$|^(day|born)$"
    ),
    "remarks": r"comment|remark|description|\bnotes?$",
    "quantity": r"\b(age|years?|hours?|temp|temperature|dose|size|height|weight|length|depth)\b",
}
_HINTS = re.compile("|".join(f"(?P<{hint}>.*?(?:{found}))" for hint, found in _PATTERNS.items()))
_WORD_BREAK = re.compile(r"(?:[^\w#]|_)+|(?<=[a-z])(?=[A-Z])")


@lru_cache(maxsize=256)
def hint_of(name: str) -> Hint | None:
    """`S.No`, `account_number` and `Reynolds number` alike are counters."""
    found = _HINTS.match(_WORD_BREAK.sub(" ", name[:200]).strip().lower())
    return cast(Hint, found.lastgroup) if found else None
