from collections.abc import Collection, Iterator, Sequence
from typing import Any, Literal

from workflows.blocks.block import Outlet
from workflows.blocks.calling import Connecting
from workflows.engine.tool import Tool
from workflows.graph.file import MAX_ACTION_HEADERS, Block, Effect, Header, HttpAction, Method, WorkflowFile
from workflows.graph.problems import Problem
from workflows.graph.settings import Settings, setting
from workflows.lib.address import GAP, address_problem, origin_of, secret_in_url_warning
from workflows.lib.references import REFERENCE, references_in
from workflows.lib.refusals import MAX_SUCCESS_VALUES, Success
from workflows.lib.values import Json, as_text, in_words, reference_names
from workflows.resources.connections.credential import connection_fault
from workflows.tools.http import SUCCESS_LABELS, headers_fault, http_tool
from workflows.tools.reach import Reach

_EFFECTS = {"read": "Only reads", "write": "Changes something", "high_stakes": "High stakes: a person approves it"}
_EQUALS = {"success_when": ["equals"]}


class Sent(Settings):
    name: str = setting("", "Name", widget="line", placeholder="order", max_length=120)
    value: str = setting("", "Value", widget="template-line", max_length=50_000)


class SentHeader(Settings):
    name: str = setting("", "Header", widget="line", placeholder="X-Shop-Version", max_length=120)
    value: str = setting("", "Text", widget="line", max_length=2000)


class Simulated(Settings):
    name: str = setting("", "Part", widget="line", placeholder="status", max_length=120)
    value: str = setting("", "Its value", widget="line", max_length=2000)


class Http(Connecting):
    type_name = "http"
    label = "HTTP action"
    explanation = "Sends a request to another system, and keeps its reply."
    icon = "globe"
    group = "People and systems"
    palette_order = 100

    method: Method = setting("POST", "Method", "The other system's documentation says which.")
    url: str = setting(
        "", "Address", widget="template-line", placeholder="https://shop.example/orders", max_length=2000
    )
    connection: str = setting(
        "",
        "Connection",
        "If the system asks for a key or a password.",
        source="connection",
        placeholder="None",
        max_length=80,
    )
    fields: list[Sent] = setting([], "Values to send", max_length=100)
    effect: Effect = setting("write", "What it does there", "A change is never sent twice unasked.", labels=_EFFECTS)
    keep: list[str] = setting([], "Parts of the reply to use later", "By their names in the reply.", max_length=50)
    as_file: bool = setting(
        False,
        "Keep the reply as a file",
        "For a CSV or other text that Read document should read. A PDF, a picture or a workbook is always kept as one.",
    )
    success_when: Literal["usual", "equals", "filled", "always"] = setting(
        "usual", "It worked when", "Change this only for a system that reports in its own way.", labels=SUCCESS_LABELS
    )
    success_field: str = setting(
        "",
        "Part of the reply",
        "By its name in the reply, such as code or result.state.",
        widget="line",
        when={"success_when": ["equals", "filled"]},
        max_length=200,
    )
    success_values: list[str] = setting([], "Values that mean it worked", when=_EQUALS, max_length=MAX_SUCCESS_VALUES)
    refusal_values: list[str] = setting(
        [],
        "Values that mean nothing was done",
        "After any other value, a person checks whether a change went through.",
        when=_EQUALS,
        max_length=MAX_SUCCESS_VALUES,
    )
    headers: list[SentHeader] = setting(
        [], "Headers", "Rarely needed, and never for a secret.", max_length=MAX_ACTION_HEADERS
    )
    simulated_reply: list[Simulated] = setting([], "Simulated reply", when={"sending": ["simulated"]}, max_length=50)

    @classmethod
    def changes_made(cls, block: Block) -> Collection[str] | None:
        """No changes for a read or a GET. Otherwise None: only its name can tell."""
        return () if block.settings.get("effect") == "read" or block.settings.get("method") == "GET" else None

    def service_url(self) -> str:
        return self.url

    def simulated_result(self, arguments: Json) -> Any:
        return {part.name.strip(): part.value for part in self.simulated_reply} or super().simulated_result(arguments)

    def reaches(self) -> list[Reach]:
        """A request with none of the run's values in it is the same for every visitor, who cannot steer it."""
        sent = list(self.arguments().values())
        if self.sending != "real" or not references_in(as_text(sent)):
            return []
        service = self.connection or origin_of(self.url.strip())
        words = f"have it {'read' if self.effect == 'read' else 'change'} whatever it reaches at {service}"
        return [Reach(words, {"url": self.url, "method": self.method, "sends": self.arguments()}, limited_by=sent)]

    def tool(self, name: str) -> Tool:
        """The block's request as a tool, in which each reference in the address becomes an argument."""
        names = self._url_arguments()
        action = HttpAction.model_construct(
            name=name,
            effect=self.effect,
            method=self.method,
            connection=self.connection,
            headers=self._headers(),
            as_file=self.as_file,
            success=self._success(),
            url=REFERENCE.sub(lambda found: f"{{{names[found[1]]}}}", self.url.strip()),
            parameters={"type": "object", "properties": {name: {} for name in self.arguments()}},
        )
        return http_tool(action)

    def success_outputs(self) -> Sequence[Outlet]:
        paths = {name: [part.strip() for part in name.split(".")] for name in self.keep if name.strip()}
        names: dict[tuple[str, ...], set[str]] = {}  # the keys that are kept of each object in the reply
        for path in paths.values():
            for depth, key in enumerate(path):
                names.setdefault(tuple(path[:depth]), set()).add(key)
        picked = {above: reference_names(keys) for above, keys in names.items()}
        parts = [
            Outlet(
                ".".join(["result", *(picked[tuple(path[:depth])][key] for depth, key in enumerate(path))]),
                in_words(name.replace(".", " ")).capitalize(),
            )
            for name, path in paths.items()
        ]
        return (Outlet("result", "Reply"), *parts)

    def summary(self) -> str:
        return f"{self.method} {self.url.partition('://')[2]}" if self.url else ""

    def setup_problems(self, file: WorkflowFile) -> Iterator[Problem]:
        if fault := address_problem(REFERENCE.sub("{value}", self.url.strip())):
            yield Problem(f"This block {fault}.", setting="url")
        elif GAP.search(REFERENCE.sub("", self.url)):
            yield Problem("The address has a {gap}. Put a value from an earlier block in its place.", setting="url")
        elif fault := connection_fault(self.connection, url=REFERENCE.sub("value", self.url.strip())):
            yield Problem(f"This block {fault}.", setting="connection")
        if advice := secret_in_url_warning(self.url):
            yield Problem(f"This block {advice}.", setting="url", blocking=False)
        if fault := headers_fault(self._headers()):
            yield Problem(f"This block {fault}.", setting="headers")
        if (success := self._success()) and (fault := success.fault()):
            yield Problem(f"This block {fault}.", setting="success_when")
        names = [field.name.strip() for field in self.fields]
        if "" in names or len(set(names)) < len(names):
            yield Problem("Give each value to send a name of its own.", setting="fields")
        if any(not part.strip() for name in self.keep for part in name.split(".")):
            yield Problem("Name each part of the reply as it does: Ticket Number, or order.total.", setting="keep")

    def _success(self) -> Success | None:
        if self.success_when == "usual":
            return None
        return Success.model_construct(
            when=self.success_when,
            field=self.success_field,
            values=[*self.success_values],
            refusals=[*self.refusal_values],
        )

    def _headers(self) -> list[Header]:
        return [Header(name=header.name, value=header.value) for header in self.headers]

    def _url_arguments(self) -> dict[str, str]:
        """An argument's name for each reference in the address, so that it is encoded, shown and editable as one."""
        names: dict[str, str] = {}
        taken = {field.name.strip() for field in self.fields}
        for path in dict.fromkeys(references_in(self.url)):
            name = path.rpartition(".")[2]
            while name in taken:
                name += "_in_address"
            names[path] = name
            taken.add(name)
        return names

    def arguments(self) -> dict[str, str]:
        in_address = {name: f"{{{{{path}}}}}" for path, name in self._url_arguments().items()}
        return in_address | {field.name.strip(): field.value for field in self.fields}
