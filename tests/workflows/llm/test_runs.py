"""Whole runs on a stand-in for each preset."""

import io
import json
import uuid

import pytest
from PIL import Image

from tests.support import documents
from tests.support.files import action, agent_file, block, chain
from tests.support.providers import Call, Turn
from workflows.llm.presets import PRESETS

LOOK_UP = Turn(calls=[Call("get_order", {"order": "A17"})])
REFUND = Turn("I will refund it.", [Call("refund", {"order": "A17", "amount": 25})])
ANSWER = Turn("All settled.")


@pytest.fixture
def add_model(site, stand_in):
    """Adds a stand-in through the form. Its `label` is its name in Handrail."""

    def add(preset, **options):
        provider = stand_in(preset, **options)
        provider.label = f"{preset} {uuid.uuid4().hex[:8]}"
        typed = {"base_url": provider.base_url, "model": provider.model, "key": provider.key}
        site.submit("admin", f"/models/add/{preset}/", name=provider.label, **typed)
        return provider

    return add


def sent_last(provider):
    return json.dumps(provider.seen[-1].body)


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.one_mode
def test_an_agent_looks_up_is_held_is_approved_with_an_edit_and_answers(site, mock, add_model, preset):
    provider = add_model(preset)
    provider.script(LOOK_UP, REFUND, ANSWER)
    run = site.start(site.publish(agent_file(mock, model=provider.label)))
    case = run.case("complexity")
    before_the_pause = list(provider.issued)
    assert mock.calls("refund") == []
    run.decide("approve", arguments={"order": "A17", "amount": 20})

    assert run.output() == "All settled."
    assert (mock.calls("get_order"), mock.calls("refund")) == ([{"order": "A17"}], [{"order": "A17", "amount": 20}])
    assert "I changed the held call's arguments" in provider.seen[-1].text
    assert [one for one in before_the_pause if one not in sent_last(provider)] == []
    assert preset == "other" or before_the_pause
    assert not getattr(provider, "stored", None)
    # A chat template's rule on roles is learned from its one refusal.
    assert len(provider.refused) == (preset in ("llamacpp", "vllm"))
    for shown in (run.state(), case["bundle"]["messages"]):
        assert [one for one in provider.issued if one in json.dumps(shown)] == []


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.one_mode
def test_every_provider_takes_the_calls_of_earlier_turns(site, mock, add_model, preset):
    provider = add_model(preset)
    mock.tools["get_order"] = lambda _: {"parcel": "P-771"}
    provider.script(LOOK_UP, ANSWER, LOOK_UP, ANSWER)
    workflow = site.publish(agent_file(mock, model=provider.label))
    assert [site.start(workflow, conversation="a").output() for _ in range(2)] == ["All settled."] * 2
    assert sent_last(provider).count("P-771") == 2 and provider.refused == []


@pytest.mark.parametrize("preset", ["openai", "anthropic", "gemini", "openrouter", "deepseek"])
@pytest.mark.one_mode
def test_what_was_attached_to_the_turns_in_view_survives_compaction(site, mock, add_model, preset):
    provider = add_model(preset)
    mock.tools["get_order"] = lambda asked: asked | {"notes": " ".join(f"note{n}{asked['order']}" for n in range(150))}
    provider.script(*(Turn(calls=[Call("get_order", {"order": f"A{n}"})]) for n in range(12)), ANSWER)
    file = agent_file(mock, model=provider.label, context_tokens=4000)
    run = site.start(site.publish(file, budget={"turns": 100}))
    assert run.output() == "All settled."
    assert run.events("context_compacted")
    per_turn = len(provider.issued) // len(provider.seen)
    assert all(one in sent_last(provider) for one in provider.issued[-2 * per_turn : -per_turn])
    # Anthropic binds its thinking to all that came before. It is told once to drop what no longer fits.
    assert len(provider.refused) == (preset == "anthropic")


@pytest.mark.one_mode
def test_what_was_attached_survives_a_restart(new_site, mock, stand_in):
    provider, site = stand_in("deepseek"), new_site(HANDRAIL_PRIVATE_TARGETS=mock.address)
    site.submit("admin", "/models/add/deepseek/", base_url=provider.base_url, model=provider.model, key=provider.key)
    provider.script(REFUND, ANSWER)
    run = site.start(site.publish(agent_file(mock)))
    run.case("complexity")
    site.down()
    site.up()
    run.decide("approve")
    assert run.output() == "All settled."
    assert REFUND.reasoning in sent_last(provider) and provider.refused == []


@pytest.mark.one_mode
def test_a_fallback_model_of_another_provider_is_sent_nothing_that_the_first_attached(site, mock, add_model):
    first, second = add_model("anthropic"), add_model("gemini")

    def look_up_and_run_out_of_credit(_seen):
        first.fail("no_credit")
        return LOOK_UP

    first.script(look_up_and_run_out_of_credit)
    second.script(ANSWER)
    run = site.start(site.publish(agent_file(mock, model=first.label, fallback_model=second.label)))
    assert run.output() == "All settled."
    assert len(second.seen[0].results) == 1 and second.refused == []
    assert first.issued and [one for one in first.issued if one in sent_last(second)] == []


def photo():
    """Taken with the camera on its side, at a place that it noted."""
    notes = Image.Exif()
    notes[0x0112], notes[0x010E] = 6, "Taken at home"
    Image.new("RGB", (4000, 3000), "red").save(written := io.BytesIO(), "JPEG", exif=notes)
    return written.getvalue()


def with_photos(mock, kind, **settings):
    start = block("start", fields=[{"name": "Photos", "kind": "files", "required": False}])
    looking = block("look", kind, instructions="Say what is broken.", look_at="{{start.photos}}", **settings)
    return chain(
        start, looking, block("end", output="{{look.answer}}"), actions=[action(mock, "refund", "high_stakes")]
    )


def start_with(site, workflow, **files):
    uploaded = [site.api("POST", f"/files?filename={name}", content) for name, content in files.items()]
    return site.start(workflow, {"photos": uploaded})


def test_an_agent_sees_a_photo_and_a_pdf_before_and_after_a_pause(site, mock, add_model):
    provider, pdf = add_model("anthropic"), documents.pdf("A receipt")
    provider.script(REFUND, ANSWER)
    file = with_photos(mock, "agent", model=provider.label, task="Refund it if it is broken.", tools=["refund"])
    run = start_with(site, site.publish(file), **{"teapot.png": photo(), "receipt.pdf": pdf})
    assert run.case()["bundle"]["messages"][1]["content"].endswith("[Picture: teapot.png]\n[File: receipt.pdf]")
    run.decide("approve")
    assert run.output() == "All settled."
    for seen in provider.seen:
        (picture,) = seen.pictures
        assert (Image.open(io.BytesIO(picture)).size, seen.files) == ((1500, 2000), [pdf])
        assert b"Taken at home" not in picture
    assert len(json.dumps(run.events())) < 20_000 and provider.refused == []


@pytest.mark.one_mode
def test_a_file_that_no_model_can_look_at_goes_to_a_person_and_the_model_is_not_asked(site, mock, add_model):
    provider = add_model("openai")
    provider.script(Turn("The spout."))
    workflow = site.publish(with_photos(mock, "ai_step", model=provider.label))
    assert "“notes.txt” is not a picture" in start_with(site, workflow, **{"notes.txt": b"Hi"}).case()["summary"]
    assert "is empty" in start_with(site, workflow).case()["summary"]
    assert provider.seen == []
    assert start_with(site, workflow, **{"teapot.jpg": photo()}).output() == "The spout."


@pytest.mark.one_mode
def test_a_model_that_cannot_see_says_so_before_publishing(site, mock, add_model):
    blind = add_model("deepseek", sees=False)
    blind.script(Turn("Hello."))
    typed = {"base_url": blind.base_url, "model": blind.model, "key": blind.key}
    cookies = site.cookies("admin")
    form = {"csrfmiddlewaretoken": cookies["handrail_csrf"], "test": "1", **typed}
    header = {"Cookie": "; ".join(f"{name}={value}" for name, value in cookies.items())}
    assert "Pictures: no" in site.http.post("/models/add/deepseek/", data=form, headers=header).text
    for kind, settings in (
        ("ai_step", {"model": blind.label}),
        ("agent", {"task": "Look.", "fallback_model": blind.label}),
    ):
        workflow = site.api("POST", "/workflows", with_photos(mock, kind, **settings))["id"]
        status, answer = site.send("POST", f"/workflows/{workflow}/publish")
        assert status == 422 and f"“{blind.label}” cannot see pictures" in str(answer)
