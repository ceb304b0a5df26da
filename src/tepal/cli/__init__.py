"""The `tepal` command."""

import io
import sys

from tepal.cli.commands import app
from tepal.errors import TepalError
from tepal.workflow.plain_text import printable


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        app(prog_name="tepal")
    except (TepalError, OSError, MemoryError) as error:
        print(f"Error: {printable(str(error)) or 'Out of memory.'}", file=sys.stderr)
        sys.exit(2)
