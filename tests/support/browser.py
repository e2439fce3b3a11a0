import os
import shutil
from pathlib import Path

AXE = Path(__file__).parents[2] / "node_modules" / "axe-core" / "axe.min.js"
QUIET = ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"]


def launch(playwright):
    found = map(shutil.which, ("chromium-headless-shell", "chromium", "chromium-browser"))
    path = os.environ.get("CHROMIUM") or next(filter(None, found), None)
    assert path, "Chromium was not found. Run the tests with scripts/test, which installs it."
    return playwright.chromium.launch(executable_path=path, args=QUIET)


def note_errors(page, errors):
    """A refused request is not one: pages are also tested with bad input and a stopped server."""
    expected = (
        "Failed to load resource",
        "WebSocket connection to",
        "Response Status Error",
        "htmx:",
        "[object Event]",
    )

    def note(message):
        if message.type == "error" and not message.text.startswith(expected):
            errors.append(message.text)

    page.on("console", note)
    page.on("pageerror", lambda error: errors.append(str(error)))
    page.on("response", lambda reply: errors.append(f"500 from {reply.url}") if reply.status == 500 else None)


def assert_accessible(page):
    if not page.evaluate("'axe' in window"):
        page.evaluate(AXE.read_text() + ";null")
    # Every rule runs all the same. Describing each element that passed would take longer than checking it.
    found = page.evaluate("axe.run({resultTypes: ['violations']}).then(result => result.violations)")
    assert not found, [
        (one["id"], [(node["html"][:160], node["failureSummary"]) for node in one["nodes"]]) for one in found
    ]


def assert_fits(page):
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), "the page scrolls sideways"
