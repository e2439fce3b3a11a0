"""Input past each limit, and the words of its refusal. As a program, it tries each in a process with caps."""

import gzip
import io
import json
import os
import re
import resource
import signal
import struct
import sys
import time
import traceback
import zipfile
import zlib
from pathlib import Path

import django
from PIL import Image

from tests.support.scans import encoded

MEMORY = 600_000_000  # bytes, beyond what the process has once Handrail is loaded
SECONDS = 30  # of the processor's time, with making the input


def packed(parts, method=zipfile.ZIP_DEFLATED):
    """Each part is a list of pieces, so that one may be larger than the memory."""
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", method, compresslevel=1) as archive:
        for name, pieces in parts.items():
            with archive.open(name, "w") as part:
                for piece in pieces:
                    part.write(piece)
    return file.getvalue()


def changed(content, parts):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return packed({name: [archive.read(name)] for name in archive.namelist()} | parts)


def claiming(kind, side):
    """A small picture whose header gives it this width and height."""
    content = encoded(Image.new("RGB", (8, 8)), kind)
    if kind == "JPEG":
        return content.replace(b"\xc0\0\x11\x08\0\x08\0\x08", b"\xc0\0\x11\x08" + struct.pack(">HH", side, side))
    header = b"IHDR" + struct.pack(">II", side, side) + content[24:29]
    return content[:12] + header + struct.pack(">I", zlib.crc32(header)) + content[33:]


def cases():
    from django.core.files.uploadedfile import SimpleUploadedFile

    from monitor.learning.history import read_history_upload
    from monitor.watcher.policy import validate_layer
    from tests.support.documents import docx, pdf, xlsx
    from tests.support.files import block, chain
    from workflows.agent.skills.composition import fill_step_references
    from workflows.builder.drafts import import_workflow
    from workflows.graph.file import read_workflow
    from workflows.lib.documents.scans import read_with_scans
    from workflows.lib.documents.sheet import ReadOptions, read_grids, read_sheet
    from workflows.lib.documents.text import read_text
    from workflows.lib.formulas.evaluate import Scope, evaluate
    from workflows.lib.formulas.parse import parse
    from workflows.lib.references import fill
    from workflows.lib.schema import schema_problem, validation_errors
    from workflows.lib.values import parse_json
    from workflows.resources.uploads import refuse_if_too_large
    from workflows.tools.importers.curl import tool_from_curl
    from workflows.tools.importers.mcp import offers_from_tool_list
    from workflows.tools.importers.openapi import tools_from_openapi

    def workflow(**parts):
        return read_workflow(chain(block("end")) | parts)

    def formula(text, value=""):
        return evaluate(parse(text), Scope({"a": {"b": value}}))

    def sheet(content):
        return read_sheet("file", read_grids("file", content)[0], ReadOptions())

    def history(content):
        return read_history_upload(SimpleUploadedFile("runs.jsonl", content))

    def openapi(operations, operation, **more):
        paths = {f"/{number}": {"post": operation} for number in range(operations)}
        return tools_from_openapi(json.dumps({"openapi": "3.0.0", "paths": paths, **more}).encode())

    def one_input_for_all():
        schema = {"properties": {f"{number:0120}": {} for number in range(200)}}
        body = {"content": {"application/json": {"schema": schema}}}
        return openapi(2000, {"requestBody": {"$ref": "#/body"}}, body=body)

    def aliases():
        lines = [f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]" for n in range(30)]
        return tools_from_openapi("\n".join(["a0: &a0 x", *lines]).encode())

    def doubling_references():
        parts = {str(n): {"allOf": [{"$ref": f"#/$defs/{n + 1}"}] * 2} for n in range(40)} | {"40": {}}
        return validation_errors({}, {"$ref": "#/$defs/0", "$defs": parts})

    def one_text_in_every_cell():
        row = b"<row>" + b'<c t="s"><v>0</v></c>' * 50 + b"</row>"
        space = b' xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main">'
        strings = [b"<sst" + space + b"<si><t>", b"a" * 9000, b"</t></si></sst>"]
        rows = [b"<worksheet" + space + b'<dimension ref="A1"/><sheetData>', row * 4000, b"</sheetData></worksheet>"]
        kind = b"application/vnd.openxmlformats-officedocument.spreadsheetml.sharedStrings+xml"
        with zipfile.ZipFile(io.BytesIO(book := xlsx([["a"]]))) as archive:
            listed = b'<Override PartName="/xl/sharedStrings.xml" ContentType="' + kind + b'"/></Types>'
            types = archive.read("[Content_Types].xml").replace(b"</Types>", listed)
        parts = {"xl/sharedStrings.xml": strings, "xl/worksheets/sheet1.xml": rows, "[Content_Types].xml": [types]}
        return read_text("file", changed(book, parts))

    def merged(rows, merges):
        first = b'<row r="1"><c r="A1" t="inlineStr"><is><t>' + b"a" * 9000 + b"</t></is></c></row>"
        cells = b"".join(b'<row r="%d"><c r="B%d"><v>1</v></c></row>' % (n, n) for n in range(2, rows))
        ranges = b'<mergeCell ref="A1:A99999"/>' * merges
        parts = [
            b"<worksheet><sheetData>",
            first,
            cells,
            b"</sheetData><mergeCells>",
            ranges,
            b"</mergeCells></worksheet>",
        ]
        return sheet(changed(xlsx([["a"]]), {"xl/worksheets/sheet1.xml": parts}))

    def ods(rows, text):
        cell = f'<table:table-cell office:value-type="string" table:number-columns-repeated="50"><text:p>{text}'
        row = f'<table:table-row table:number-rows-repeated="{rows}">{cell}</text:p></table:table-cell>'
        content = f'<table:table table:name="A">{row}</table:table-row></table:table>'.encode()
        kind = b"application/vnd.oasis.opendocument.spreadsheet"
        return sheet(packed({"mimetype": [kind], "META-INF/manifest.xml": [b"<a/>"], "content.xml": [content]}))

    def word(pieces):
        return read_text("file", changed(docx("Hello"), {"word/document.xml": pieces}))

    def fax(pages):
        return encoded(page := Image.new("1", (8, 8)), "TIFF", save_all=True, append_images=[page] * pages)

    def scan(size):
        """A scanned page, with this in place of the size of its picture or its own."""
        content = pdf(None)
        for key, value in re.findall(rb"(/\w+) (\[.*\]|\d+)", size):
            content = re.sub(key + rb" (\[.*\]|\d+)", key + b" " + value, content)
        return content

    def checked(value, **rule):
        [mistake] = validation_errors({"a": value}, {"properties": {"a": rule}})
        return mistake.message[-100:]

    megabyte, spot = b" " * 10**6, {"position": {"x": 0, "y": 0}}
    wide = {"properties": {str(number): {} for number in range(50_000)}}
    url = "https://shop.example/mcp"
    return {
        "JSON: depth": ("40 levels", lambda: parse_json("[" * 1_000_000)),
        "JSON: digits": ("too many digits", lambda: parse_json("9" * 2_000_000)),
        "JSON: exponent": ("too large", lambda: parse_json("1e999999999")),
        "workflow: size": ("2,000,000 bytes", lambda: import_workflow(megabyte * 25, by=None)),
        "workflow: blocks": ("at most 500", lambda: workflow(blocks=[block("end")] * 50_000)),
        "workflow: links": ("at most 2000", lambda: workflow(links=[{"from": "a", "to": "b"}] * 80_000)),
        "workflow: actions": ("at most 128", lambda: workflow(actions=[{"name": "a"}] * 100_000)),
        "workflow: notes": ("at most 200", lambda: workflow(notes=[spot] * 50_000)),
        "workflow: scenes": ("at most 50", lambda: workflow(practice=[{"request": "", "answer": ""}] * 50_000)),
        "workflow: name": ("at most 120", lambda: workflow(name="a" * 1_000_000)),
        "workflow: inputs": ("50,000 values", lambda: workflow(actions=[{"name": "a", "parameters": wide}])),
        "workflow: scripted calls": ("at most 200", lambda: workflow(practice=[{"calls": [{}] * 600_000}])),
        "references: in a text": ("20,000,000", lambda: fill("{{a.b}}" * 7000, {"a": {"b": "a" * 200_000}})),
        "references: in a chain": (
            "20,000,000",
            lambda: fill_step_references(["{{step1.result}}"] * 9000, ["a" * 10**6]),
        ),
        "inputs: references": ("over 2 seconds", doubling_references),
        "inputs: pattern": ("does not match", lambda: checked("word " * 9000 + "!", pattern=r"^(\w+ ?)*$")),
        "inputs: back-reference": ("checked quickly", lambda: schema_problem({"pattern": r"(a*)*\1b"})),
        "inputs: unique": ("non-unique", lambda: checked([{"n": n % 49_999} for n in range(50_000)], uniqueItems=True)),
        "formula: length": ("2,000 characters", lambda: formula("1+" * 500_000)),
        "formula: depth": ("60", lambda: formula("(" * 999 + "1" + ")" * 999)),
        "formula: number": ("30 digits", lambda: formula("{{a.b}} * 1", "9e999")),
        "formula: digits": ("too many digits", lambda: formula("{{a.b}} * 1", "9" * 200_000)),
        "formula: text": ("100,000 characters", lambda: formula("&".join(["{{a.b}}"] * 50), "a" * 99_000)),
        "policy: lines": ("at most 100", lambda: validate_layer({"complexity": {"topics": ["a"] * 400_000}})),
        "policy: rule": ("at most 2000", lambda: validate_layer({"own_rule": {"rule": "a" * 10**6}})),
        "curl: length": ("50,000 characters", lambda: tool_from_curl("curl " + "'a' " * 400_000)),
        "OpenAPI: size": ("5,000,000 bytes", lambda: tools_from_openapi(megabyte * 6)),
        "OpenAPI: depth": ("40 levels", lambda: tools_from_openapi(b"a: " + b"[" * 60 + b"]" * 60)),
        "OpenAPI: aliases": ("1,000,000 values", aliases),
        "OpenAPI: operations": ("at most 2,000", lambda: openapi(100_000, {})),
        "OpenAPI: references": ("30,000,000 characters", one_input_for_all),
        "MCP: tools": ("at most 2,000", lambda: offers_from_tool_list([{"name": "a"}] * 500_000, url, "")),
        "file: size": ("25 MB", lambda: refuse_if_too_large("file", 25_000_001)),
        "sheet: rows": ("200,000 rows", lambda: sheet(b"a,b\n" * 6_000_000)),
        "sheet: records": ("200,000 rows", lambda: sheet(b'{"a":1}\n' * 900_000)),
        "sheet: records in a list": ("1,000,000 objects", lambda: sheet(b"[" + b'{"a":1},' * 3_000_000 + b"{}]")),
        "sheet: columns": ("the most is 100", lambda: sheet((b"a," * 5000 + b"a\n") * 3)),
        "sheet: one long line": ("columns", lambda: sheet(b"a,b\n1,2\n" * 9 + b"ab," * 8_000_000)),
        "sheet: many wide lines": ("columns", lambda: sheet((b"ab," * 80_000 + b"a\n") * 100)),
        "sheet: cell": ("the most is 10,000", lambda: sheet(b"a,b\n1," + b"a" * 100_000)),
        "sheet: repeated cells": ("4,000,000 cells", lambda: ods(10**9, "a")),
        "sheet: repeated text": ("100,000,000 characters", lambda: ods(50_000, "a" * 9000)),
        "sheet: merged text": ("100,000,000 characters", lambda: merged(12_000, 1)),
        "sheet: merges": ("500,000 merged cells", lambda: merged(3, 500_001)),
        "sheet: shared text": ("100,000,000 characters", one_text_in_every_cell),
        "workbook: unpacked": ("250 MB", lambda: sheet(packed({"xl/workbook.xml": [megabyte] * 251}))),
        "workbook: packing": ("archive", lambda: sheet(packed({"xl/workbook.xml": [megabyte]}, zipfile.ZIP_BZIP2))),
        "DOCX: unpacked": ("60 MB", lambda: word([megabyte] * 61)),
        "DOCX: markup": ("3,000,000 pieces", lambda: word([b"<a>", *[b"<p/>" * 250_000] * 55, b"</a>"])),
        "PDF: pages": ("1,000 pages", lambda: read_text("file", pdf(*[""] * 1001))),
        "picture: pixels": ("64 megapixels", lambda: read_with_scans("file", claiming("PNG", 9000))),
        "picture: a bomb": ("64 megapixels", lambda: read_with_scans("file", claiming("PNG", 2**31 - 1))),
        "picture: a JPEG bomb": ("64 megapixels", lambda: read_with_scans("file", claiming("JPEG", 65_000))),
        "picture: pages": ("50 scanned pages", lambda: read_with_scans("file", fax(500))),
        "scan: pixels": ("64 megapixels", lambda: read_with_scans("file", scan(b"/Width 40000 /Height 40000"))),
        "scan: page size": ("64 megapixels", lambda: read_with_scans("file", scan(b"/MediaBox [0 0 900000 900000]"))),
        "scan: pages": ("50 scanned pages", lambda: read_with_scans("file", pdf(*[None] * 1000))),
        "text: length": ("10,000,000 characters", lambda: read_text("file", b"word " * 5_000_000)),
        "text: piled accents": ("the most is 10,000", lambda: sheet(("a,b\n1,a" + "\u0301\u0316" * 60_000).encode())),
        "history: unpacked": ("100 MB", lambda: history(gzip.compress(megabyte) * 5000)),
        "history: lines": ("10,000 lines", lambda: history(b"{}\n" * 5_000_000)),
        "history: one line": ("2,000,000 characters", lambda: history(b"[" * 20_000_000)),
        "history: messages": (
            "2,000 messages",
            lambda: history(json.dumps({"id": 1, "messages": [{"role": "user"}] * 90_000}).encode()),
        ),
    }


def under_caps(attempt):
    """What was said: a refusal's text, or the fault that was returned."""
    from accounts.refusal import Refused
    from monitor.watcher.policy import BadPolicy
    from workflows.graph.file import BadWorkflow
    from workflows.lib.formulas.exact import FormulaError
    from workflows.lib.references import TooMuchInserted
    from workflows.lib.schema import CannotCheck
    from workflows.lib.values import BadJson

    resource.setrlimit(resource.RLIMIT_CPU, (SECONDS, SECONDS))
    signal.alarm(SECONDS * 10)  # Rust can lock up, using no time, when it runs out of memory
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if sys.platform == "linux":  # macOS does not enforce it
        used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + MEMORY, used + MEMORY))
    try:
        return result if isinstance(result := attempt(), str) else "It was accepted."
    except (Refused, BadPolicy, BadWorkflow, BadJson, FormulaError, TooMuchInserted, CannotCheck) as refusal:
        return str(refusal)


def main():
    """Prints a line for each case that goes wrong, and to standard error the seconds that each took."""
    django.setup()
    for name, (words, attempt) in cases().items():
        if not (child := os.fork()):
            try:
                if words not in (said := under_caps(attempt)):
                    print(f"{name}: expected “{words}” in: {said[:300]}", flush=True)
                print(f"{time.process_time():5.2f} {name}", file=sys.stderr, flush=True)
                os._exit(0)
            except BaseException:
                traceback.print_exc(-3)
                os._exit(1)
        if code := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]):
            print(f"{name}: its process ended with {code}", flush=True)


if __name__ == "__main__":
    main()
