"""Show people what the network saw."""

import io
import re
from collections.abc import Sequence
from pathlib import Path, PurePath

from tepal.data.images.pixels import Pixels, as_image
from tepal.errors import TepalError
from tepal.files import FilePath, replacing


def png(pixels: Pixels) -> bytes:
    """One image, `[height, width, channel]`, as a PNG file."""
    content = io.BytesIO()
    as_image(pixels).save(content, "PNG")
    return content.getvalue()


def save_seen(
    pixels: Pixels, names: Sequence[str] | None, folder: FilePath, start: int = 0
) -> list[Path]:
    """Write each image as `<row>-<name>.seen.png`, with rows counted on from `start`.

    The number keeps files of one name apart, and the ending keeps them off any input.
    """
    try:
        Path(folder).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise TepalError(f"Cannot write {folder}: {error.strerror}.") from error
    paths = []
    for row, image in enumerate(pixels):
        stem = "image" if names is None else re.sub(r"[^\w.-]", "_", PurePath(names[row]).stem)[:50]
        paths.append(Path(folder, f"{start + row + 1}-{stem}.seen.png"))
        with replacing(paths[-1]) as draft:
            draft.write_bytes(png(image))
    return paths
