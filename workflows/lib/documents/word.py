import io
from collections.abc import Iterator
from typing import Any

from workflows.lib.documents.page import Page


def read_word(_name: str, content: bytes) -> Iterator[Page]:
    from docx import Document

    document = Document(io.BytesIO(content))

    def margin_lines(kind: str) -> list[str]:
        parts = [link.target_part for link in document.part.rels.values() if link.reltype.endswith(f"/{kind}")]
        return list(dict.fromkeys(line for part in parts for line in _docx_lines(part.element)))

    yield Page(None, "\n\n".join([*margin_lines("header"), *_docx_lines(document.element), *margin_lines("footer")]))


def _docx_lines(element: Any) -> Iterator[str]:
    """Paragraphs and tables from the XML: python-docx leaves out form fields, text boxes and tracked insertions."""
    for child in element:
        match _local_tag_name(child):
            case "p":
                if text := "".join(_paragraph_text_pieces(child)).strip():
                    yield text
            case "tbl":
                rows = (_descendants_with_tag(row, "tc") for row in _descendants_with_tag(child, "tr"))
                yield "\n".join(" | ".join(" ".join(_docx_lines(cell)) for cell in row) for row in rows).strip(" |\n")
            case _:
                yield from _docx_lines(child)


def _descendants_with_tag(element: Any, tag: str) -> Iterator[Any]:
    for child in element:
        yield from [child] if _local_tag_name(child) == tag else _descendants_with_tag(child, tag)


def _paragraph_text_pieces(element: Any) -> Iterator[str]:
    for child in element:
        tag = _local_tag_name(child)
        if tag == "t":
            yield child.text or ""
        elif tag not in ("pPr", "del", "moveFrom", "Fallback"):
            yield {"tab": "\t", "br": "\n", "cr": "\n", "p": "\n", "noBreakHyphen": "-"}.get(tag, "")
            yield from _paragraph_text_pieces(child)


def _local_tag_name(element: Any) -> str:
    return str(element.tag).rpartition("}")[2]
