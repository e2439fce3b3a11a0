"""Gives a drafted workflow one Start, links that a run can follow, and an End on every path."""

from itertools import pairwise
from typing import Any

from workflows.builder.describe.near import nearest, with_known_keys
from workflows.builder.describe.sketch import Sketch
from workflows.graph.paths import reachable
from workflows.lib.values import as_text, shorten


def repair_links(sketch: Sketch, given: list[Any]) -> None:
    ends = ("from", "to", "port")
    links = [
        with_known_keys(dict(zip(ends, one, strict=False)) if isinstance(one, list) else one, ends) for one in given
    ]
    if not given:
        links = [{"from": one, "to": other} for one, other in pairwise(sketch.blocks)]
    # Those that name a port go first, so that the others take what is left.
    for link in sorted(links, key=lambda link: not link.get("port")):
        source, port = link.get("from"), link.get("port")
        if "." in as_text(source) and not port and as_text(source) not in sketch.called:
            source, _, port = as_text(source).partition(".")
        _link(sketch, sketch.meant(source), port, sketch.meant(link.get("to")))

    (start,) = sketch.of_type("start")
    if sketch.open_ports(start):
        _link(sketch, start, None, next(iter(_orphans(sketch)), None))
    for identifier in list(sketch.blocks):
        for port in sketch.open_ports(identifier):
            spare = [one for one in _orphans(sketch) if one in sketch.of_type("end")]
            sketch.links[identifier, port.name] = spare[0] if spare else _new_end(sketch, identifier, port.name)


def _link(sketch: Sketch, source: str | None, said: Any, target: str | None) -> None:
    if not source or not target or target in sketch.of_type("start"):
        return
    ports = {port.name: port.label for port in sketch.settings(source).ports()}
    if not ports:
        return
    if said and (len(ports) > 1 or nearest(said, ["error"])):
        port = nearest(said, ports, ports)
    else:
        port = next((port.name for port in sketch.open_ports(source)), next(iter(ports)))
    if port is None:
        why = f"it has no way out called “{shorten(as_text(said), 40)}”, only {', '.join(ports)}"
    elif source in reachable([target], _leads_to(sketch)):
        why = "a run only goes forward"
    elif sketch.links.setdefault((source, port), target) != target:
        why = "only one link can leave each way out"
    else:
        return
    sketch.lost.append(f"The link from “{sketch.label(source)}” to “{sketch.label(target)}” was left out: {why}.")


def _leads_to(sketch: Sketch) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for (source, _), target in sketch.links.items():
        found.setdefault(source, []).append(target)
    return found


def _orphans(sketch: Sketch) -> list[str]:
    return [one for one in sketch.blocks if one not in (*sketch.links.values(), *sketch.of_type("start"))]


def _new_end(sketch: Sketch, after: str, port: str) -> str:
    given = (one.name for one in sketch.settings(after).outputs() if not one.ports or port in one.ports)
    settings = {"output": f"{{{{{after}.{output}}}}}"} if (output := next(given, None)) else {}
    number = len(sketch.of_type("end")) + 1
    return sketch.add("end", settings, name=f"End {number}" if number > 1 else "")
