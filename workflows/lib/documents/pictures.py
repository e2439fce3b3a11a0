import io

from PIL import Image, ImageOps, UnidentifiedImageError

from workflows.lib.documents.errors import BadInput, report_as_damaged

MAX_PIXELS = 64_000_000
MAX_SIDE = 2000  # providers scale a larger picture down themselves, or refuse it
_FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "AVIF")


def as_jpeg(name: str, content: bytes) -> bytes:
    """The picture as an upright JPEG that every provider takes, without metadata such as where it was taken."""
    with report_as_damaged(name):
        try:
            picture: Image.Image = Image.open(io.BytesIO(content), formats=_FORMATS)
        except UnidentifiedImageError:
            raise BadInput(f"“{name}” is not a picture that a model can look at. Use JPEG, PNG or PDF.") from None
        except Image.DecompressionBombError:
            raise _too_large_error(name) from None
        if picture.width * picture.height > MAX_PIXELS:
            raise _too_large_error(name)
        if picture.format == "TIFF" and getattr(picture, "n_frames", 1) > 1:
            raise BadInput(f"“{name}” has several pages, and a model would see only the first. Save it as PDF.")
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


def _too_large_error(name: str) -> BadInput:
    return BadInput(f"“{name}” has more than {MAX_PIXELS // 10**6} megapixels. Save a smaller copy.")
