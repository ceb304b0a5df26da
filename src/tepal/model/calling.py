"""What the public calls have in common: reading options in, notes and reports out."""

import sys
from dataclasses import fields
from typing import TYPE_CHECKING, Any

from tepal.data.options import NO_OPTIONS, ReadOptions
from tepal.errors import unknown
from tepal.files import FilePath
from tepal.workflow.plain_text import printable

if TYPE_CHECKING:
    from tepal.report.subject import Subject


def read_options(keywords: dict[str, Any]) -> ReadOptions:
    if not keywords:
        return NO_OPTIONS
    known = [field.name for field in fields(ReadOptions)]
    for name in keywords.keys() - known:
        raise unknown("option", name, known)
    return ReadOptions(**keywords)


def tell_user(note: str) -> None:
    print(printable(note), file=sys.stderr)


def save_report(path: FilePath, subject: Subject) -> None:
    from tepal.report.page import write_report

    write_report(path, subject)
