"""A Word file's parts, rewritten so that mammoth loses nothing of them.

mammoth reads no header, clause number, inherited style, simple field, drop-down list or equation, and only some text
boxes. Each becomes markup that it does read. All other formatting is dropped, which saves most of its time and memory.
"""

import io
import posixpath
import re
import zipfile
from collections.abc import Iterator

from lxml import etree  # type: ignore[import-untyped]

from workflows.lib.documents.word_numbering import Element, Numbering, Styles, W, as_number, value_of

TITLE_LEVEL = 1  # Word's heading 1 has level 2, and so on. A heading's level becomes the id of its style.
_MATH = "{http://schemas.openxmlformats.org/officeDocument/2006/math}"
_CHOICES = "{http://schemas.openxmlformats.org/markup-compatibility/2006}AlternateContent"
_STRICT = re.compile(rb'(?<==["\'])http://purl\.oclc\.org/ooxml/(wordprocessingml|officeDocument)/')
_MATH_SIGNS = {"num": "({})", "den": "/({})", "sup": "^({})", "sub": "_({})", "rad": "√({})", "d": "({})", "e": "{} "}
_MAX_SPAN = 63  # the most columns that Word allows


class WordFile:
    def __init__(self, content: bytes) -> None:
        self._archive = zipfile.ZipFile(io.BytesIO(content))
        self._paths = {path.lower().replace("\\", "/"): path for path in self._archive.namelist()}
        self._main = next(self._related("", "officeDocument"), "word/document.xml")
        self._styles = Styles(self._parsed(next(self._related(self._main, "styles"), "")))
        self._numbering = self._parsed(next(self._related(self._main, "numbering"), ""))

    def body(self) -> io.BytesIO:
        """The text and its notes, as a file for mammoth."""
        notes = {kind: path for kind in ("footnotes", "endnotes") for path in self._related(self._main, kind)}
        return self._package({"document": self._main, **notes})

    def margins(self, kind: str) -> Iterator[io.BytesIO]:
        """Each "header" or "footer", as a file for mammoth."""
        return (self._package({"document": path}) for path in self._related(self._main, kind))

    def _package(self, parts: dict[str, str]) -> io.BytesIO:
        file = io.BytesIO()
        with zipfile.ZipFile(file, "w") as package:
            for name, path in parts.items():
                root = self._parsed(path)
                _simplify(root, self._styles, Numbering(self._numbering, self._styles))
                if root.tag in (f"{W}hdr", f"{W}ftr"):
                    body, root = root, etree.Element(f"{W}document")
                    body.tag = f"{W}body"
                    root.append(body)
                package.writestr(f"word/{name}.xml", etree.tostring(root, encoding="utf-8"))
                if (links := self._parsed(_relationships_path(path))) is not None:
                    package.writestr(f"word/_rels/{name}.xml.rels", etree.tostring(links))
        return file

    def _related(self, path: str, kind: str) -> Iterator[str]:
        links = self._parsed(_relationships_path(path))
        for link in () if links is None else links:
            target = posixpath.normpath(posixpath.join("/", posixpath.dirname(path), link.get("Target", "")))
            if link.get("Type", "").endswith(f"/{kind}") and target.lstrip("/").lower() in self._paths:
                yield target.lstrip("/")

    def _parsed(self, path: str) -> Element:
        """A part's XML, in the usual namespaces even if it was saved as Strict. None if there is no such part."""
        if path.lower() not in self._paths:
            return None
        xml = _STRICT.sub(rb"http://schemas.openxmlformats.org/\1/2006/", self._archive.read(self._paths[path.lower()]))
        return etree.fromstring(xml, etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True))


def _relationships_path(path: str) -> str:
    folder, name = posixpath.split(path)
    return posixpath.join(folder, "_rels", f"{name}.rels")


def _simplify(root: Element, styles: Styles, numbering: Numbering) -> None:
    for drawing in list(root.iter(_CHOICES, f"{W}drawing", f"{W}pict", f"{W}object")):
        _keep_only_text_boxes(drawing)
    etree.strip_tags(root, _CHOICES)
    for equation in list(root.iter(f"{_MATH}oMath")):
        equation.addprevious(_run(f" {_equation_text(equation)} "))
    for paragraph in list(root.iter(f"{_MATH}oMathPara")):
        paragraph.tag = f"{W}smartTag"
    for field in root.iter(f"{W}fldSimple"):
        if link := re.match(r'\s*HYPERLINK\s+"([^"]+)"', field.get(f"{W}instr", "")):
            field.append(_run(f" ({link[1]})"))
    for choices in list(root.iter(f"{W}ddList")):
        entries = [entry.get(f"{W}val", "") for entry in choices.findall(f"{W}listEntry")]
        chosen = as_number(value_of(choices, "result") or value_of(choices, "default"), 0)
        for run in list(choices.iterancestors(f"{W}r"))[:1]:
            run.addprevious(_run("".join(entries[chosen : chosen + 1])))
    etree.strip_elements(root, f"{_MATH}oMath", f"{W}rt", f"{W}bookmarkStart", f"{W}bookmarkEnd", f"{W}proofErr")
    etree.strip_tags(root, *(W + tag for tag in ("fldSimple", "dir", "bdo", "ruby", "rubyBase")))
    for element in root.iter(f"{W}cr", f"{W}ptab", f"{W}br"):
        element.tag = f"{W}tab" if element.tag == f"{W}ptab" else f"{W}br"
        element.attrib.clear()
    for row in list(root.iter(f"{W}tr")):
        for _ in range(min(as_number(value_of(row, "trPr", "gridBefore"), 0), _MAX_SPAN)):
            row.insert(0, etree.Element(f"{W}tc"))
    for span in root.iter(f"{W}gridSpan"):
        span.set(f"{W}val", str(min(max(as_number(span.get(f"{W}val"), 1), 1), _MAX_SPAN)))
    for run in list(root.iter(f"{W}r")):
        _simplify_run(run, styles)
    for paragraph in list(root.iter(f"{W}p")):
        _simplify_paragraph(paragraph, styles, numbering)
    unread = ("tblPr", "tblPrEx", "tblGrid", "tcW", "tcBorders", "tcMar", "shd", "sectPr")
    etree.strip_elements(root, *(W + tag for tag in unread))


def _keep_only_text_boxes(drawing: Element) -> None:
    if drawing.tag == _CHOICES:  # the same thing, for new and for old versions of Word
        wordy = [choice for choice in drawing if next(choice.iter(f"{W}t"), None) is not None]
        drawing[:] = list(wordy[0]) if wordy else []
        return
    boxes, box = [], f"{W}txbxContent"
    for found in drawing.iter(box):
        if next(found.iterancestors(box, drawing.tag)) is drawing:
            boxes.append(found)
    drawing.tag = f"{W}pict"
    drawing[:] = boxes


def _equation_text(element: Element) -> str:
    if element.tag == f"{_MATH}t":
        return str(element.text or "")
    inner = "".join(map(_equation_text, element)).strip()
    text = _MATH_SIGNS.get(etree.QName(element).localname, "{}").format(inner) if inner else ""
    if element.tag == f"{_MATH}nary":  # a sum or an integral
        sign = element.find(f"{_MATH}naryPr/{_MATH}chr")
        return f"{'∫' if sign is None else sign.get(f'{_MATH}val', '')}{text}"
    return text


def _simplify_run(run: Element, styles: Styles) -> None:
    """Give a run the few settings that change its meaning, wherever it has them from. A hidden one loses its text."""
    own = {} if (old := run.find(f"{W}rPr")) is None else {child.tag: child.get(f"{W}val", "") for child in old}
    paragraph_style = value_of(next(run.iterancestors(f"{W}p"), None), "pPr", "pStyle")

    def setting(tag: str) -> str | None:
        inherited = (styles.value(style, "rPr", tag) for style in (own.get(f"{W}rStyle"), paragraph_style))
        return own[W + tag] if W + tag in own else next((value for value in inherited if value is not None), None)

    def is_on(tag: str) -> bool:
        return setting(tag) not in (None, "0", "false", "off")

    new = etree.Element(f"{W}rPr")
    if is_on("vanish"):
        etree.strip_elements(run, f"{W}t")
    if is_on("strike") or is_on("dstrike"):
        etree.SubElement(new, f"{W}strike")
    if is_on("b"):
        etree.SubElement(new, f"{W}b")
    if place := "superscript" if as_number(setting("position"), 0) >= 5 else setting("vertAlign"):  # in half points
        etree.SubElement(new, f"{W}vertAlign", {f"{W}val": place})
    if old is not None:
        run.remove(old)
    if len(new):
        run.insert(0, new)
    run.attrib.clear()


def _simplify_paragraph(paragraph: Element, styles: Styles, numbering: Numbering) -> None:
    marks = ("del", "moveFrom")
    rows = paragraph.iterancestors(f"{W}tr")
    is_deleted = any(value_of(paragraph, "pPr", "rPr", mark) is not None for mark in marks)
    is_gone = is_deleted or any(value_of(row, "trPr", "del") is not None for row in rows)
    label, level = "" if is_gone else numbering.next_label(paragraph), _heading_level(paragraph, styles)
    for old in paragraph.findall(f"{W}pPr"):
        paragraph.remove(old)
    if label:
        paragraph.insert(0, _run(f"{label} "))
    # mammoth joins a deleted paragraph's text to the next paragraph, and loses it if there is none.
    is_joined = is_deleted and next(paragraph.itersiblings(f"{W}p"), None) is not None
    if level or is_joined:
        new = etree.Element(f"{W}pPr")
        paragraph.insert(0, new)
        if is_joined:
            etree.SubElement(etree.SubElement(new, f"{W}rPr"), f"{W}del")
        else:
            etree.SubElement(new, f"{W}pStyle", {f"{W}val": str(level)})
    paragraph.attrib.clear()


def _heading_level(paragraph: Element, styles: Styles) -> int:
    """0 for plain text. Word's own styles have English names in every language, and others have an outline level."""
    style_id = value_of(paragraph, "pPr", "pStyle")
    name = (styles.value(style_id, "name") or style_id or "").lower()
    if name == "title":
        return TITLE_LEVEL
    named = re.fullmatch(r"heading ?([1-9])", name)
    outline = as_number(styles.paragraph_value(paragraph, "outlineLvl"), int(named[1]) - 1 if named else 9)
    return TITLE_LEVEL + 1 + outline if 0 <= outline < 9 else 0


def _run(text: str) -> Element:
    run = etree.Element(f"{W}r")
    etree.SubElement(run, f"{W}t").text = text
    return run
