"""Time and memory of refusing oversized pictures and scans, and of reading those within the limits. Needs Linux.

python -m benchmarks.scans
"""

import os
import resource
import tempfile
import time
from collections.abc import Callable

import django
from PIL import Image

from tests.support import past_limits
from tests.support.documents import pdf
from tests.support.scans import encoded, photographed, printed
from workflows.lib.documents.page_images import page_jpeg
from workflows.lib.documents.reader_process import keep_readers
from workflows.lib.documents.scans import read_with_recognition, read_with_scans


def measure(name: str, work: Callable[[], object]) -> None:
    """Print what the work gave, and what it cost a process of its own together with that process's readers."""
    if child := os.fork():
        os.waitpid(child, 0)
        return
    began, said = time.monotonic(), work()
    used = [resource.getrusage(whose) for whose in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)]
    cpu, peak = sum(part.ru_utime + part.ru_stime for part in used), max(part.ru_maxrss for part in used) // 1000
    print(f"{name:22} {time.monotonic() - began:5.1f} s, {cpu:5.1f} s of CPU, {peak:4} MB: {said}", flush=True)
    os._exit(0)


def main() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "config.settings")
    with tempfile.TemporaryDirectory() as os.environ["HANDRAIL_DATA"]:
        django.setup()
        for name, (_, attempt) in past_limits.cases().items():
            if name.startswith(("picture", "scan")):
                measure(name, lambda attempt=attempt: past_limits.under_caps(attempt))
    largest, short = encoded(Image.new("RGBA", (8000, 8000), "red"), compress_level=1), pdf("Invoice 7")
    measure("64 megapixels", lambda: f"drawn in {len(page_jpeg('a', largest, 1)):,} bytes")

    @keep_readers()
    def read_batch() -> str:
        return f"{sum(len(read_with_scans('a', short)) for _ in range(500))} pages"

    measure("500 short PDFs", read_batch)
    for count in (5, 40):
        lines = [(f"Item {number}, pans and pots", "2", f"{number * 7}.90") for number in range(count)]
        photo = photographed(printed(*lines, width=1400))

        def recognise(lines: list[tuple[str, str, str]] = lines, photo: bytes = photo) -> str:
            read = read_with_recognition("a", photo)[0].text.splitlines()
            return f"{sum(' | '.join(line) in read for line in lines)} lines exact"

        measure(f"a photo of {count} lines", recognise)


if __name__ == "__main__":
    main()
