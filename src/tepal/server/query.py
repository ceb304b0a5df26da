"""What the query string of `/predict` may say."""

from typing import Annotated, Literal

import msgspec
from msgspec import Meta
from starlette.datastructures import QueryParams

from tepal.data import ReadOptions
from tepal.errors import TepalError

Format = Literal["json", "csv", "tsv", "xlsx", "parquet", "jsonl"]


class Query(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    format: Annotated[Format, Meta(description="All but json give a file to download.")] = "json"
    seen: Annotated[bool, Meta(description="Add each image as the network saw it.")] = False
    # The options of `tepal predict` that settle an ambiguous file.
    sheet: str | None = None
    header: bool | None = None
    separator: str | None = None
    decimal: Literal[".", ","] | None = None
    date_order: Literal["dmy", "mdy"] | None = None
    encoding: str | None = None
    missing: tuple[str, ...] = ()

    @classmethod
    def parse(cls, given: QueryParams) -> Query:
        try:
            values = {**given, "missing": given.getlist("missing")}
            return msgspec.convert(values, cls, strict=False)
        except msgspec.ValidationError as error:
            raise TepalError(f"query: {error}.") from error

    @property
    def reading(self) -> ReadOptions:
        options = msgspec.structs.asdict(self)
        del options["format"], options["seen"]
        return ReadOptions(**options)


NO_QUERY = Query()
