"""One module for each skill, named as its switch. base.py has the hooks, catalogue.py the order."""
