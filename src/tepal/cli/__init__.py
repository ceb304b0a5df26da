"""The `tepal` command."""

import atexit
import gc
import io
import os
import sys
from pathlib import Path

from click import Abort, ClickException

from tepal.cli.commands import app
from tepal.errors import TepalError
from tepal.workflow.plain_text import printable


def main() -> None:
    # Most of a short command is imports, whose objects live to the end: searching them for
    # garbage, again and again and once more at exit, would take a tenth of its time.
    gc.set_threshold(100_000, 1, 1)
    atexit.register(gc.freeze)
    for name, mode in ("stdin", "r"), ("stdout", "w"), ("stderr", "w"):
        if getattr(sys, name) is None:  # Closed by the caller.
            setattr(sys, name, Path(os.devnull).open(mode, encoding="utf-8"))  # noqa: SIM115
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    sys.exit(_run())


def _run() -> int:
    try:
        return app(prog_name="tepal", standalone_mode=False) or 0
    except Abort:
        return 130  # As a shell reports Ctrl-C.
    except ClickException as error:
        error.show()
    except (TepalError, OSError, MemoryError) as error:
        print(f"Error: {printable(str(error)) or 'Out of memory.'}", file=sys.stderr)
        try:
            sys.stdout.flush()
        except OSError:  # Python would try once more at exit, and complain.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return 2
