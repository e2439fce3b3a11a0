"""Someone who cannot program, at the screens, with every click counted."""

import re

from playwright.sync_api import expect

from tests.support import canvas
from tests.support.sharing import agree_in_browser

LISTEN = "addEventListener('pointerdown', () => sessionStorage.clicks = Number(sessionStorage.clicks ?? 0) + 1, true)"


class Value(str):
    """One that is picked from the list, by its name there, instead of being typed."""


def upload(name, content):
    content = content.encode() if isinstance(content, str) else content
    return {"name": name, "mimeType": "application/octet-stream", "buffer": content}


class Person:
    def __init__(self, page):
        self.page, self.panel, self.outside_page = page, canvas.panel(page), 0
        page.add_init_script(LISTEN)
        page.reload()

    def clicks(self):
        """Since it was last asked."""
        count = int(self.page.evaluate("sessionStorage.clicks ?? 0")) + self.outside_page
        self.page.evaluate("sessionStorage.clicks = 0")
        self.outside_page = 0
        return count

    def press(self, name, within=None):
        (within or self.page).get_by_role("button", name=name, exact=True).click()

    def follow(self, name):
        self.page.get_by_role("link", name=name).first.click()

    def go_to(self, name):
        self.page.get_by_role("navigation").get_by_role("link", name=name).first.click()

    def field(self, label, within=None):
        return (within or self.page).get_by_label(label, exact=True)

    def type(self, label, text, within=None):
        assert not re.search(r"[{}\[\]]", text), "that is code"
        field = self.field(label, within)
        self._focus(field)
        field.fill(text)

    def choose(self, label, option, within=None):
        """The browser draws a drop-down itself, so the page sees neither of its two clicks."""
        field = self.field(label, within)
        if field.evaluate("field => field.selectedOptions[0]?.label") != option:
            field.select_option(label=option)
            self.outside_page += 2

    def attach(self, file):
        self.page.locator("input[type=file]").set_input_files(file)
        self.outside_page += 2

    def write(self, label, *parts, within=None):
        """Words and values, in order."""
        within = within or self.panel
        box = self.field(label, within)
        around = within.locator(".field").filter(has=self.field(label))
        for part in parts:
            if isinstance(part, Value):
                self.press("Insert a value", around)
                self.press(part, around)
            else:
                assert not re.search(r"[{}\[\]]", part), "that is code"
                self._focus(box)
                self.page.keyboard.insert_text(part)
            expect(box).to_contain_text(part.strip())

    def sees(self, label, value):
        """The builder has filled it in unasked."""
        expect(self.field(label, self.panel)).to_have_text(value)

    def row(self, label, number):
        """Counted from 1, and added unless it is there."""
        rows = self.panel.get_by_role("group", name=label, exact=True)
        expect(rows).to_be_visible()
        row = rows.get_by_role("group", name=f"Row {number}", exact=True)
        if not row.count():
            self.press(f"Add to {label}", rows)
        return row

    def new_workflow(self, name):
        self.go_to("Workflows")
        self.page.get_by_role("button", name="New workflow").first.click()
        expect(self.page.get_by_role("region", name="Canvas")).to_be_visible()
        expect(self.page.locator(".react-flow__node")).to_have_count(0)
        self.type("Workflow name", name)

    def add(self, kind, after=None):
        canvas.wait_until_saved(self.page)
        if after:
            canvas.select(self.page, after)
        canvas.add_next(self.page, kind)

    def link(self, source, port, target):
        canvas.select(self.page, source)
        self.choose(f"{port}: then go to", target, self.panel)

    def publish(self):
        canvas.wait_until_saved(self.page)
        canvas.publish(self.page)

    def share(self, what):
        if not self.page.url.endswith("/starts/"):
            self.follow("Share and start")
        self.press(f"Share the {what} by link")
        agreement = self.page.get_by_label("Any visitor may do all")
        expect(agreement.or_(self.field(f"Link to the {what}"))).to_be_visible()
        if agreement.count():
            agree_in_browser(self.page)
        return self.field(f"Link to the {what}").input_value()

    def import_table(self, name, file):
        self.go_to("Tables")
        self.follow("Import a file")
        self.attach(file)
        self.press("Show a preview")
        if self.field("Table name").input_value() != name:
            self.type("Table name", name)
        self.page.get_by_role("button", name=re.compile(r"^Import [\d,]+ rows?")).click()
        expect(self.page.get_by_role("heading", name=name, exact=True)).to_be_visible(timeout=60_000)

    def make_table(self, name, *columns):
        self.go_to("Tables")
        self.follow("New table")
        self.type("Name", name)
        self.type("Columns", "\n".join(columns))
        self.press("Make the table")
        expect(self.page.get_by_role("heading", name=name, exact=True)).to_be_visible()

    def add_documents(self, collection, file):
        self.go_to("Knowledge")
        self.type("Name of a new collection", collection)
        self.press("Make collection")
        self.attach(file)
        self.press("Add documents")
        expect(self.field("Try a search")).to_be_visible()

    def _focus(self, field):
        if not field.evaluate("field => field === document.activeElement"):
            field.click()
            self.page.keyboard.press("Control+End")


def decide(inbox, case, choice, button=None):
    """As an operator, from the inbox. `case` is some of the words that it is listed by."""
    inbox.get_by_role("navigation").get_by_role("link", name="Inbox").first.click()
    inbox.locator("#cases").get_by_role("link", name=case).click()
    inbox.get_by_role("radio", name=choice, exact=True).check()
    with inbox.expect_navigation():
        inbox.get_by_role("button", name=button or choice, exact=True).click()


def rows_of(site, name):
    (table,) = (one for one in site.api("GET", "/tables")["items"] if one["name"] == name)
    return site.api("GET", f"/tables/{table['id']}/rows?limit=1000")["items"]
