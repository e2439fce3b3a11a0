"""The Test button: finds out what a model can do, by having it do each thing once."""

import asyncio
import io
import random
import re
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from PIL import Image

from workflows.lib import event_loop
from workflows.lib.values import as_text, shorten
from workflows.llm import client
from workflows.llm.failures import CannotSee, ModelError, NoTools
from workflows.llm.messages import Media, system, tool_result, user
from workflows.llm.servers import Server
from workflows.llm.structured import BadAnswer, object_with, strict_object_schema
from workflows.models.resources import ModelAbilities

MAX_SECONDS = 55  # for all of it; proxies give up on a page after a minute
COLOURS = {"red": "#e00", "green": "#0a0", "blue": "#00e", "yellow": "#fe0", "black": "#000"}
_TOOL = {
    "name": "look_up_locker",
    "description": "Gives the code of a locker.",
    "parameters": {"type": "object", "properties": {"locker": {"type": "integer"}}, "required": ["locker"]},
}


@dataclass(frozen=True)
class AbilityFinding:
    """Whether a model has one ability. `can` is None where the test could not tell."""

    ability: str
    can: bool | None
    detail: str


@dataclass
class AbilityReport:
    """What a test of a model found. With a `failure`, the model could not be asked at all."""

    findings: list[AbilityFinding] = field(default_factory=list)
    failure: str = ""
    seconds: float = 0

    @property
    def works(self) -> bool:
        """Whether the model can call tools, which an agent needs."""
        return bool(self.findings and self.findings[0].can)


def probe_model(server: Server) -> AbilityReport:
    """Test what the model can do, and store the findings for the check before a workflow is published."""
    client.load(server)
    report = event_loop.submit(_run_ability_checks(server)).result()
    if known := {finding.ability: finding.can for finding in report.findings if finding.can is not None}:
        ModelAbilities.objects.update_or_create(fingerprint=server.fingerprint, defaults=known)
    return report


def abilities_of(server: Server) -> dict[str, bool | None]:
    """Whether the model has each ability, by its name, as Test last found."""
    found = ModelAbilities.objects.filter(fingerprint=server.fingerprint).values(*_CHECKS).first()
    return dict(found) if found else dict.fromkeys(_CHECKS)


async def _run_ability_checks(server: Server) -> AbilityReport:
    """Try each ability under one deadline. If the first times out or errs, the report holds only that failure."""
    report, began = AbilityReport(), time.monotonic()
    for ability, check in _CHECKS.items():
        try:
            async with asyncio.timeout(began + MAX_SECONDS - time.monotonic()):
                can, detail = await check(server)
            finding = AbilityFinding(ability, can, detail)
        except TimeoutError:
            late = f"No answer came within {MAX_SECONDS} seconds. A local model may still be loading: try again."
            if not report.findings:
                return AbilityReport(failure=late)
            finding = AbilityFinding(ability, None, late)
        except (NoTools, CannotSee) as error:
            finding = AbilityFinding(ability, False, str(error))
        except ModelError as error:
            if not report.findings:
                return AbilityReport(failure=str(error))
            # It took the request before this one, so an outright refusal is of what is new in it.
            finding = AbilityFinding(ability, False if error.is_bad_request else None, str(error))
        report.seconds = report.seconds or time.monotonic() - began
        report.findings.append(finding)
    return report


async def _check_tools(server: Server) -> tuple[bool, str]:
    """Have the model call a tool and use its result: a provider that wants data back refuses only the second turn."""
    code = str(random.randrange(100, 1000))
    messages = [system("Use the tool, then answer in a few words."), user("What is the code of locker 12?")]
    first = await client.ask_retrying(server, messages, [_TOOL])
    if not first.calls:
        return False, "It answered without calling the tool that it needed."
    turn = first.as_message()
    results = [tool_result(call.id, as_text({"code": code})) for call in turn.calls]
    second = await client.ask_retrying(server, [*messages, turn, *results], [_TOOL])
    if second.calls or code not in second.text:
        return False, "It called the tool, but did not answer with the tool's result."
    return True, "It called a tool, and answered with the result."


async def _check_structured_output(server: Server) -> tuple[bool, str]:
    count = random.randrange(11, 100)
    asked = 'Reply with one JSON object, {"chairs": number}, that says how many chairs the text asks for.'
    shape = strict_object_schema({"chairs": {"type": "integer"}})
    reply = await client.ask_retrying(server, [system(asked), user(f"Send 2 tables and {count} chairs.")], shape=shape)
    try:
        if object_with(["chairs"], reply.text)["chairs"] == str(count):
            return True, "It filled in a field from a text, as Extract and Classify need."
    except BadAnswer:
        pass
    return False, f"It did not fill in the field that it was asked for. It said: {shorten(reply.text, 100)}"


async def _check_pictures(server: Server) -> tuple[bool, str]:
    """Have it name three stripes' colours, which one guess in 60 does. Some servers drop a picture and answer."""
    stripes = random.sample(list(COLOURS), 3)
    picture = Image.new("RGB", (384, 256))
    for place, colour in enumerate(stripes):
        picture.paste(COLOURS[colour], (128 * place, 0, 128 * (place + 1), 256))
    picture.save(written := io.BytesIO(), "PNG")
    shown = Media("stripes.png", "image/png", data=written.getvalue())
    reply = await client.ask_retrying(server, [user("Name the colours of the stripes, from left to right.", shown)])
    if list(dict.fromkeys(re.findall(rf"\b({'|'.join(COLOURS)})\b", reply.text.lower()))) == stripes:
        return True, "It named the colours in a picture."
    return False, "It was sent a picture, and could not say what is in it."


_CHECKS: dict[str, Callable[[Server], Awaitable[tuple[bool, str]]]] = {
    "tools": _check_tools,
    "fields": _check_structured_output,
    "pictures": _check_pictures,
}
