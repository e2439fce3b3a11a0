"""A model that comes to point at a run, or at what goes with one, fails here until its fate is decided."""

import pytest
from django.apps import apps
from django.db import models

from workflows.models import Chat, Run, Upload

pytestmark = pytest.mark.one_mode
# Removed with their run, chat or file, by retention and erasure alike.
GOES = """
    workflows.Run.parent workflows.Run.root workflows.Entry.run workflows.Ledger.run workflows.Limit.run
    workflows.Limit.source workflows.LimitedFile.run workflows.LimitedFile.upload workflows.GivenFile.run
    workflows.GivenFile.upload workflows.LessonUse.run workflows.Receipt.run workflows.Receipt.chat
    workflows.Remark.run workflows.PauseRequest.run monitor.Opinions.run monitor.JudgedBy.run handoffs.Handoff.run
    handoffs.Briefing.handoff handoffs.Clock.handoff handoffs.Note.handoff handoffs.Presence.handoff
    handoffs.Notice.handoff handoffs.Holder.handoff handoffs.Situation.handoff workflows.ModelOutage.scout
    handoffs.Uncounted.run handoffs.Mark.run workflows.PacedRequest.run workflows.RuleLock.run workflows.EmailCode.run
"""
# They only link to a run, and hold none of its words.
STAYS = "workflows.Webhook.last_run workflows.Schedule.last_run workflows.CountedCall.run"
# They hold a requester's words and can outlive a run, so console/privacy finds them by name.
LOOKED_FOR = """
    workflows.Lesson.source workflows.Preference.source workflows.SavedCase.source workflows.SavedCase.rerun
"""
BY_REQUESTER = {"workflows.Run", "workflows.Chat", "workflows.Preference", "workflows.SavedCase"}


def links():
    going, found = [Run, Chat, Upload], {}
    for model in going:
        for link in model._meta.get_fields(include_hidden=True):
            if link.auto_created and not link.concrete:
                found[f"{link.related_model._meta.label}.{link.field.name}"] = link.on_delete
                if link.on_delete is models.CASCADE and link.related_model not in going:
                    going.append(link.related_model)
    return found


def test_each_link_to_a_run_has_a_known_fate():
    known = dict.fromkeys(GOES.split(), models.CASCADE) | dict.fromkeys(
        f"{STAYS} {LOOKED_FOR}".split(), models.SET_NULL
    )
    assert links() == known, "decide what retention and erasure do with it, and say so here and in docs/privacy.md"


def test_each_model_that_names_a_requester_is_erased():
    naming = {one._meta.label for one in apps.get_models() if any(f.name == "requester" for f in one._meta.fields)}
    assert naming == BY_REQUESTER, "erase it in console/privacy/own_data.py"
