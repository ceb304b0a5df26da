"""A short cut for the small PNG files that data sets hold by the thousand.

On those, `Image.open` costs several times more than the decoding. A file that has nothing but
8-bit pixels goes straight to Pillow's decoder.
"""

import struct

from PIL import Image

_START = b"\x89PNG\r\n\x1a\n\0\0\0\x0dIHDR"
_FIRST_CHUNK = 33
_MODES = {  # By bit depth, colour type, compression, filtering and interlacing.
    bytes([8, colour_type, 0, 0, 0]): mode
    for colour_type, mode in ((0, "L"), (2, "RGB"), (4, "LA"), (6, "RGBA"))
}
_IMMATERIAL = {b"pHYs", b"gAMA", b"sRGB", b"cHRM", b"iCCP", b"sBIT", b"bKGD", b"tIME", b"IEND"}
_LARGEST_SIDE = 512


def plain_png(content: bytes) -> Image.Image | None:
    """The image, or None if the file is of any other sort."""
    if not (content.startswith(_START) and (mode := _MODES.get(content[24:29]))):
        return None
    size = struct.unpack_from(">II", content, len(_START))
    if not 0 < min(size) <= max(size) <= _LARGEST_SIDE:
        return None
    data, start = [], _FIRST_CHUNK
    while start + 8 <= len(content):
        length, kind = struct.unpack_from(">I4s", content, start)
        if kind == b"IDAT":
            data.append(content[start + 8 : start + 8 + length])
        elif kind not in _IMMATERIAL:
            return None
        start += length + 12
    return Image.frombytes(mode, size, b"".join(data), "zip", mode)
