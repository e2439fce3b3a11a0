import io

import pytest
from PIL import Image

from workflows.lib.documents.errors import BadInput
from workflows.lib.documents.pictures import as_jpeg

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
