import io
from collections.abc import Iterator

from workflows.lib.cpu_budget import CpuBudget
from workflows.lib.documents.errors import BadInput, over_limit, password_protected_error
from workflows.lib.documents.limits import MAX_PDF_PAGES, PDF_SECONDS
from workflows.lib.documents.page import Page

_MIN_PAGE_TEXT = 25  # a scanner adds a page number or its own name to a page, which does not make the page text


def read_pdf(name: str, content: bytes) -> Iterator[Page]:
    """Each page's text, with a notice for a scan. Raises BadInput if the file is locked, too long or too slow."""
    from pypdf import PdfReader

    too_slow = BadInput(f"“{name}” takes more than {PDF_SECONDS} seconds to read. Split it into smaller files.")
    budget = CpuBudget(PDF_SECONDS, too_slow)
    reader = PdfReader(io.BytesIO(content))
    # Many PDFs are encrypted only against editing, and open with no password.
    if reader.is_encrypted and not reader.decrypt(""):
        raise password_protected_error(name)
    if len(reader.pages) > MAX_PDF_PAGES:
        raise over_limit(name, MAX_PDF_PAGES, "pages")
    for number, page in enumerate(reader.pages, 1):
        text = page.extract_text(visitor_operand_before=lambda *_: budget.check()).strip()
        budget.check()  # pypdf swallows what is raised inside a form
        if len(text) < _MIN_PAGE_TEXT and len(page.images):
            yield Page(number, f"[Page {number} is a scan or a picture, and could not be read.] {text}", is_scan=True)
        else:
            yield Page(number, text)
