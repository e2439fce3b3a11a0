from django import template

from workflows.agent.skills.knowing_when_to_ask import best_guess_in

register = template.Library()
register.filter("best_guess", best_guess_in)
