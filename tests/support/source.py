"""The product's own source, for rules that hold across all of it."""

import ast
from functools import cache
from pathlib import Path

ROOT = Path(__file__).parents[2]


@cache
def modules():
    packages = ("accounts", "config", "console", "handoffs", "monitor", "workflows")
    paths = (path for package in packages for path in (ROOT / package).rglob("*.py"))
    return {str(path.relative_to(ROOT)): ast.parse(path.read_text()) for path in paths}


def names_used(tree):
    """What it imports, and what it takes from that, in full: `import a.b as c; c.d()` uses a.b and a.b.d."""
    meant, used = {}, set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            for one in node.names:
                used.add(whole := f"{node.module}.{one.name}" if isinstance(node, ast.ImportFrom) else one.name)
                first = one.name.partition(".")[0]
                meant[one.asname or first] = whole if one.asname or isinstance(node, ast.ImportFrom) else first
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute):
            first, _, rest = ast.unparse(node).partition(".")
            used.add(f"{meant.get(first, '?')}.{rest}")
    return used
