"""Pictures of printed pages, as scanners and phones make them."""

import io

from PIL import Image, ImageChops, ImageDraw, ImageFilter, ImageFont


def printed(*lines, width=900):
    """A white page. Each line is a text, or the texts of evenly spaced columns."""
    page = Image.new("RGB", (width, 120 + 56 * len(lines)), "white")
    pen, font = ImageDraw.Draw(page), ImageFont.load_default(28)
    for row, line in enumerate(lines):
        cells = [line] if isinstance(line, str) else line
        for column, cell in enumerate(cells):
            pen.text((60 + column * (width - 100) // len(cells), 60 + 56 * row), cell, "#222", font)
    return page


def encoded(picture, kind="PNG", **options):
    picture.save(written := io.BytesIO(), kind, **options)
    return written.getvalue()


def photographed(page):
    """A JPEG of the page on a desk: tilted, in perspective, in a shadow, blurred, and with the phone on its side."""
    desk = Image.new("RGB", (page.width + 160, page.height + 160), "#6b4f35")
    desk.paste(page, (80, 80))
    warp = (1, 40 / desk.height, -10, 0, 1.04, 0, 0, 0.04 / desk.height)
    photo = desk.transform(desk.size, Image.Transform.PERSPECTIVE, warp, Image.Resampling.BICUBIC, fillcolor="#6b4f35")
    photo = photo.rotate(4, Image.Resampling.BICUBIC, expand=True, fillcolor="#6b4f35")
    light = Image.linear_gradient("L").rotate(90).resize(photo.size).point(lambda level: 250 - level // 2)
    photo = ImageChops.multiply(photo, light.convert("RGB")).filter(ImageFilter.GaussianBlur(0.8))
    notes = Image.Exif()
    notes[0x0112] = 6
    return encoded(photo.rotate(90, expand=True), "JPEG", quality=60, exif=notes)


def pdf_of(*pages, stamp=""):
    """A page of text for each text, and a scanned page for each picture, with the `stamp` typed on it."""
    from fpdf import FPDF

    file = FPDF()
    file.set_font("helvetica", size=11)
    for page in pages:
        if isinstance(page, str):
            file.add_page(format="a4")
        else:
            file.add_page(format=(210, 210 * page.height / page.width))
            file.image(page, 0, 0, 210)
        file.text(10, 8, page if isinstance(page, str) else stamp)
    return bytes(file.output())
