"""How much a file may ask for. Each size is checked before it is decoded or allocated."""

from tepal.errors import TepalError

MAX_FILE_BYTES = 512 * 2**20  # One image file, unpacked.
MAX_ARCHIVE_BYTES = 16 * 2**30  # A zip, unpacked.
MAX_SET_BYTES = 8 * 2**30  # The pixels of a set, or an array in an IDX or .npz file.
MAX_SIDE = 512  # The working size.


def check_bytes(what: str, size: int, limit: int, remedy: str = "") -> None:
    if size > limit:
        raise TepalError(
            f"{what} would take {size / 2**30:,.1f} GiB; the limit is {limit / 2**30:g} GiB."
            + (f" {remedy}" if remedy else "")
        )
