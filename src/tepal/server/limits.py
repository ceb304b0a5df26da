"""How much one request may ask for."""

from dataclasses import dataclass, replace
from typing import Self

from fastapi import HTTPException, Request
from starlette.types import Message


@dataclass(frozen=True)
class Limits:
    body_bytes: int = 32 * 2**20
    unpacked_bytes: int = 128 * 2**20
    """Of compressed tables, workbooks and Parquet files."""
    rows: int = 100_000
    cells: int = 10_000_000
    """Rows times columns."""
    probabilities: int = 5_000_000
    """Rows times classes, which is the size of the answer."""
    files: int = 1_000
    pixels: int = 80_000_000
    """Of all the images together."""

    def fitted(self, features: int, classes: int) -> Self:
        """With no more rows than a model of this size leaves room for."""
        rows = min(self.rows, self.cells // features, self.probabilities // classes)
        return replace(self, rows=rows)


USUAL_LIMITS = Limits()


def check(field: str, amount: float, limit: int, unit: str) -> None:
    if amount > limit:
        raise HTTPException(
            413, f"{field}: over the limit of {limit:,} {unit} in a request. Send less at a time."
        )


def count_cells(text: bytes) -> int:
    """About how many values CSV or JSON holds, found without decoding it."""
    return text.count(b",") + text.count(b"[")


def bounded(request: Request, limit: int) -> Request:
    """The request, refused by its declared length or else as soon as too much has come."""
    declared = request.headers.get("content-length", "")
    check("body", int(declared) if declared.isdecimal() else 0, limit, "bytes")
    received = 0

    async def receive() -> Message:
        nonlocal received
        message = await request.receive()
        received += len(message.get("body", b""))
        check("body", received, limit, "bytes")
        return message

    return Request(request.scope, receive)
