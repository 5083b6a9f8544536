"""Reads an image, and writes small copies of it as JSON lines: a PNG, and then pixels, the widest first."""

import base64
import io
import json
import sys
from collections.abc import Iterator

from PIL import Image, ImageOps

_FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "BMP")  # some of Pillow's other decoders run outside programs
_COLUMNS = (72, 48, 32, 16)
_TALLEST = 32  # pixels, of which a row of the screen holds two
_LARGEST_PNG = (1200, 600)
_COLOURS = 96


def thumbnails(data: bytes) -> Iterator[str | list[list[str]]]:
    opened = Image.open(io.BytesIO(data), formats=_FORMATS)
    upright = ImageOps.exif_transpose(opened).convert("RGBA")
    image = Image.alpha_composite(Image.new("RGBA", upright.size, "white"), upright).convert("RGB")
    image.thumbnail(_LARGEST_PNG, Image.Resampling.LANCZOS)
    image.save(png := io.BytesIO(), "PNG")
    yield base64.b64encode(png.getvalue()).decode()
    for columns in _COLUMNS:
        small = image.copy()
        small.thumbnail((columns, _TALLEST), Image.Resampling.LANCZOS)
        pixels = small.quantize(_COLOURS).convert("RGB").tobytes()
        line = small.width * 3
        rows = [pixels[start : start + line].hex(" ", 3).split() for start in range(0, len(pixels), line)]
        yield rows


if __name__ == "__main__":
    for thumbnail in thumbnails(sys.stdin.buffer.read()):
        print(json.dumps(thumbnail), flush=True)
