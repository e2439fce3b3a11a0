"""One module per trigger. Each names its `Rule` as `RULE`, and is listed nowhere else. Nothing here needs Django.

`errors.py` is a small one to copy. `monitor/rules/rule.py` says what a trigger can declare.
"""

from importlib import import_module
from pkgutil import iter_modules
from typing import Any

from monitor.rules.rule import Rule

_found: list[type[Rule[Any]]] = [import_module(f"{__name__}.{module.name}").RULE for module in iter_modules(__path__)]
RULES = {rule.kind: rule for rule in sorted(_found, key=lambda rule: rule.rank)}
