"""The pages of a picture file, as JPEGs that every model and every browser takes."""

import io

from pi_heif import register_heif_opener
from PIL import Image, ImageOps, UnidentifiedImageError

from workflows.lib.documents.errors import BadInput, over_limit, report_as_damaged
from workflows.lib.documents.limits import MAX_PIXELS, MAX_SCANNED_PAGES

MAX_SIDE = 2000  # providers scale a larger picture down themselves, or refuse it
MAX_STRIP_LENGTH = 6000
_FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "AVIF", "HEIF")

register_heif_opener()


def count_picture_pages(name: str, content: bytes) -> int:
    """How many pages a picture has: only a TIFF has more than one. Decodes none. Raises BadInput past a limit."""
    with report_as_damaged(name):
        picture = _open(name, content)
        for count in range(1, MAX_SCANNED_PAGES + 1):
            _check_size(name, picture)
            if picture.format != "TIFF":
                return count
            try:
                picture.seek(count)
            except EOFError:
                return count
    raise over_limit(name, MAX_SCANNED_PAGES, "scanned pages")


def as_jpeg(name: str, content: bytes, page: int = 1) -> bytes:
    """A page of the picture as an upright JPEG, without metadata such as where it was taken."""
    with report_as_damaged(name):
        picture = _open(name, content)
        if page > 1:
            picture.seek(page - 1)
        _check_size(name, picture)
        across, down = picture.info.get("dpi", (1, 1)) if picture.format == "TIFF" else (1, 1)
        side = longest_side(*picture.size)
        picture.draft(None, (side, side))
        if picture.mode.startswith("I;16"):  # converting it at once would clip all but the darkest grey to white
            picture = picture.point(lambda value: value / 256).convert("L")
        elif picture.mode in ("1", "P"):  # these would be scaled by dropping pixels, and thin lines with them
            picture = picture.convert("L" if picture.mode == "1" else "RGBA")
        picture.thumbnail((side, side))
        if 1.5 * down < across < 3 * down:  # a fax has half as many lines to the inch as it has dots
            picture = picture.resize((picture.width, int(picture.height * across / down)))
            picture.thumbnail((side, side))
        picture = ImageOps.exif_transpose(picture).convert("RGBA")
        on_white = Image.new("RGB", picture.size, "white")
        on_white.paste(picture, mask=picture)
        return saved_as_jpeg(on_white)


def turned(jpeg: bytes, quarters: int) -> bytes:
    """One of our own JPEGs, turned clockwise."""
    return saved_as_jpeg(Image.open(io.BytesIO(jpeg)).rotate(-90 * quarters, expand=True)) if quarters else jpeg


def too_large_error(name: str) -> BadInput:
    return BadInput(f"“{name}” has a page of more than {MAX_PIXELS // 10**6} megapixels. Save a smaller copy.")


def longest_side(width: float, height: float) -> int:
    """The length to scale to. A strip, such as a till receipt, stays longer, or it would be too narrow to read."""
    return int(min(max(MAX_SIDE, MAX_SIDE * max(width, height) / (2 * min(width, height))), MAX_STRIP_LENGTH))


def saved_as_jpeg(picture: Image.Image) -> bytes:
    picture.save(written := io.BytesIO(), "JPEG", quality=90)
    return written.getvalue()


def _open(name: str, content: bytes) -> Image.Image:
    try:
        return Image.open(io.BytesIO(content), formats=_FORMATS)
    except UnidentifiedImageError:
        raise BadInput(f"“{name}” is not a picture that can be opened. Use JPEG, PNG or PDF.") from None
    except Image.DecompressionBombError:
        raise too_large_error(name) from None


def _check_size(name: str, picture: Image.Image) -> None:
    if picture.width * picture.height > MAX_PIXELS:
        raise too_large_error(name)
