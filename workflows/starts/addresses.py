"""Whole addresses, and commands that call them, for people to copy."""

import json
import shlex

from django.conf import settings
from django.http import HttpRequest

from workflows.blocks.start import Start
from workflows.lib.values import Json

_SAMPLES = {"number": 42, "yes_no": True, "date": "2030-12-31", "email": "name@example.com"}


def absolute(request: HttpRequest, path: str) -> str:
    return settings.HANDRAIL_URL + path if settings.HANDRAIL_URL else request.build_absolute_uri(path)


def sample_input(start: Start) -> Json:
    return {
        field.key: field.choices[0] if field.kind == "choice" and field.choices else _SAMPLES.get(field.kind, "Hello")
        for field in start.form
        if field.kind != "files"
    }


def curl(address: str, bearer: str, body: Json) -> str:
    return (
        f'curl {address} \\\n  -H "Authorization: Bearer {bearer}" \\\n  -H "Content-Type: application/json" \\\n'
        f"  -d {shlex.quote(json.dumps(body, ensure_ascii=False))}"
    )
