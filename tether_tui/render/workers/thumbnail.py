"""Reads an image, and writes its size and small copies of it as JSON lines, the widest first."""

import io
import json
import sys
from collections.abc import Iterator
from typing import Any

from PIL import Image, ImageOps

_FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "BMP")  # some of Pillow's other decoders run outside programs
_COLUMNS = (72, 48, 32, 16)
_TALLEST = 32  # pixels, of which a row of the screen holds two
_COLOURS = 96


def thumbnails(data: bytes) -> Iterator[dict[str, Any]]:
    opened = Image.open(io.BytesIO(data), formats=_FORMATS)
    upright = ImageOps.exif_transpose(opened).convert("RGBA")
    image = Image.alpha_composite(Image.new("RGBA", upright.size, "white"), upright).convert("RGB")
    for columns in _COLUMNS:
        small = image.copy()
        small.thumbnail((columns, _TALLEST), Image.Resampling.LANCZOS)
        pixels = small.quantize(_COLOURS).convert("RGB").tobytes()
        line = small.width * 3
        rows = [pixels[start : start + line].hex(" ", 3).split() for start in range(0, len(pixels), line)]
        yield {"size": image.size, "pixels": rows}


if __name__ == "__main__":
    for thumbnail in thumbnails(sys.stdin.buffer.read()):
        print(json.dumps(thumbnail), flush=True)
