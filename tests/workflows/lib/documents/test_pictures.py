import io
from pathlib import Path

import pytest
from PIL import Image

from workflows.lib.documents.errors import BadInput
from workflows.lib.documents.page_images import page_jpeg
from workflows.lib.documents.pictures import as_jpeg, count_picture_pages
from workflows.lib.documents.scans import read_pages

pytestmark = pytest.mark.one_mode


def saved(picture, kind, **options):
    picture.save(written := io.BytesIO(), kind, **options)
    return written.getvalue()


@pytest.mark.parametrize(
    ("mode", "colour", "kind", "grey"),
    [
        ("RGB", (128, 128, 128), "WEBP", 128),
        ("RGBA", (0, 0, 0, 0), "PNG", 255),
        ("L", 128, "GIF", 128),
        ("I;16", 128 * 256, "PNG", 128),
        ("CMYK", (0, 0, 0, 127), "JPEG", 128),
        ("1", 0, "TIFF", 0),
    ],
)
def test_a_picture_looks_the_same_however_it_was_saved(mode, colour, kind, grey):
    sent = Image.open(io.BytesIO(as_jpeg("scan", saved(Image.new(mode, (40, 30), colour), kind))))
    assert (sent.format, sent.size) == ("JPEG", (40, 30))
    assert sent.getpixel((5, 5)) == pytest.approx((grey,) * 3, abs=3)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: b"", "is not a picture"),
        (lambda: saved(Image.effect_noise((99, 99), 50), "PNG")[:500], "damaged or incomplete"),
        (lambda: saved(Image.new("1", (9000, 8000)), "PNG"), "more than 64 megapixels"),
    ],
)
def test_what_a_model_would_not_see_whole_is_refused_with_the_cause(make, cause):
    with pytest.raises(BadInput, match=cause):
        as_jpeg("scan", make())


def test_a_heic_photo_is_turned_upright_once():
    """It is 128 by 64, red on the left, and was taken with the phone on its side."""
    content = Path(__file__).with_name("on_its_side.heic").read_bytes()
    assert [page.is_scan for page in read_pages("IMG_1", content)] == [True]
    sent = Image.open(io.BytesIO(page_jpeg("IMG_1", content, 1)))
    assert sent.size == (64, 128) and sent.getpixel((32, 20)) == pytest.approx((255, 0, 0), abs=20)


def test_each_page_of_a_fax_is_shown_in_its_true_proportions():
    white, black = (Image.new("1", (200, 100), colour) for colour in (1, 0))
    fax = saved(white, "TIFF", save_all=True, append_images=[black], dpi=(200, 100))
    second = Image.open(io.BytesIO(as_jpeg("fax", fax, 2)))
    assert (count_picture_pages("fax", fax), second.size, second.getpixel((5, 5))) == (2, (200, 200), (0, 0, 0))
