"""An image in a format and at a size that every provider takes."""

from io import BytesIO

from PIL import Image, ImageFile, ImageOps, UnidentifiedImageError

from tether_tui.core import limits
from tether_tui.sources.convert.exchange import Converted, Job, ProgressNote
from tether_tui.sources.errors import SourceError

# Phones save a JPEG with a second picture inside, which Pillow calls MPO.
_TAKEN = {
    "PNG": "image/png",
    "JPEG": "image/jpeg",
    "MPO": "image/jpeg",
    "GIF": "image/gif",
    "WEBP": "image/webp",
}


def convert(job: Job, progress: ProgressNote) -> Converted:
    try:
        image = _open(job, checks_metadata=True)
        media_type = _TAKEN.get(image.format or "")
    except SourceError:
        # Browsers ignore a wrong checksum in metadata. A provider may not, so it is saved anew.
        image, media_type = _open(job, checks_metadata=False), None
    width, height = image.size
    if media_type and max(image.size) <= limits.IMAGE_SIDE_PIXELS and len(job.data) <= limits.IMAGE_BYTES:
        image.load()  # This fails for a file that was cut short, which a provider would refuse.
        return Converted(detail=f"{width}×{height}", media_type=media_type)
    progress("scaling down")
    image.draft(None, (limits.IMAGE_SIDE_PIXELS,) * 2)  # A JPEG can be decoded at a fraction of its size.
    scaled = _in_full_colour(image)
    scaled.thumbnail((limits.IMAGE_SIDE_PIXELS,) * 2, Image.Resampling.LANCZOS)
    detail = f"{width}×{height}"
    is_scaled = scaled.size != (width, height)
    ImageOps.exif_transpose(scaled, in_place=True)
    if is_scaled:
        detail = f"scaled down to {scaled.width}×{scaled.height}"
    # PNG keeps the text of a screenshot sharp, so JPEG is only for photos and for what is still too large.
    if media_type != "image/jpeg" and len(png := _saved(scaled, "PNG")) <= limits.IMAGE_BYTES:
        return Converted(detail=detail, media_type="image/png", image=png)
    return Converted(detail=detail, media_type="image/jpeg", image=_saved(_on_white(scaled), "JPEG"))


def _open(job: Job, *, checks_metadata: bool) -> Image.Image:
    ImageFile.LOAD_TRUNCATED_IMAGES = not checks_metadata
    try:
        return Image.open(BytesIO(job.data), formats=("PNG", "JPEG", "GIF", "WEBP", "BMP", "TIFF", "AVIF"))
    except UnidentifiedImageError:
        message = f"{job.name} is a damaged image, or one in a format that Tether cannot read, such as HEIC."
        raise SourceError(message, "Save it as PNG or JPEG.") from None
    except Image.DecompressionBombError:
        raise SourceError(f"{job.name} has too many pixels to scale down.", "Crop it first.") from None
    finally:
        ImageFile.LOAD_TRUNCATED_IMAGES = False  # Missing pixels are still an error.


def _in_full_colour(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I"):  # Converting 16-bit greys would clip them to white.
        image = image.convert("I").point(lambda level: level / 256)
    mode = "RGBA" if image.has_transparency_data else "RGB"
    return image if image.mode == mode else image.convert(mode)


def _on_white(image: Image.Image) -> Image.Image:
    return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA")).convert("RGB")


def _saved(image: Image.Image, format: str) -> bytes:
    file = BytesIO()
    image.save(file, format, quality=85, compress_level=3)
    return file.getvalue()
