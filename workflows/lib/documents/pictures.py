"""Pictures as a model takes them."""

import io

from PIL import Image, ImageOps, UnidentifiedImageError

from workflows.lib.documents.errors import Unreadable, unless_damaged

MAX_PIXELS = 64_000_000
MAX_SIDE = 2000  # providers scale a larger picture down themselves, or refuse it
_FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "AVIF")


def as_jpeg(name: str, content: bytes) -> bytes:
    """Upright, of a size that every provider takes, and without the camera's notes, such as where it was taken."""
    with unless_damaged(name):
        try:
            picture: Image.Image = Image.open(io.BytesIO(content), formats=_FORMATS)
        except UnidentifiedImageError:
            raise Unreadable(f"“{name}” is not a picture that a model can look at. Use JPEG, PNG or PDF.") from None
        except Image.DecompressionBombError:
            raise _too_large(name) from None
        if picture.width * picture.height > MAX_PIXELS:
            raise _too_large(name)
        if picture.format == "TIFF" and getattr(picture, "n_frames", 1) > 1:
            raise Unreadable(f"“{name}” has several pages, and a model would see only the first. Save it as PDF.")
        picture.draft(None, (MAX_SIDE, MAX_SIDE))
        if picture.mode.startswith("I;16"):  # converting it at once would clip all but the darkest grey to white
            picture = picture.point(lambda value: value / 256).convert("L")
        elif picture.mode in ("1", "P"):  # these would be scaled by dropping pixels, and thin lines with them
            picture = picture.convert("L" if picture.mode == "1" else "RGBA")
        picture.thumbnail((MAX_SIDE, MAX_SIDE))
        picture = ImageOps.exif_transpose(picture).convert("RGBA")
        on_white = Image.new("RGB", picture.size, "white")
        on_white.paste(picture, mask=picture)
        on_white.save(written := io.BytesIO(), "JPEG", quality=90)
    return written.getvalue()


def _too_large(name: str) -> Unreadable:
    return Unreadable(f"“{name}” has more than {MAX_PIXELS // 10**6} megapixels. Save a smaller copy.")
