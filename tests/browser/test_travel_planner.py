"""The travel planner as it comes, on the practice model."""

import os
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support.acts import act_names
from tests.support.browser import assert_accessible, assert_fits
from tests.support.sharing import agree_in_browser
from tests.support.site import SiteRun

pytestmark = pytest.mark.one_mode
PLAN = "Plan three nights in Lisbon."


def say(page, message):
    replies = page.get_by_text("Practice model (scripted)")
    before = replies.count()
    page.get_by_label("Message", exact=True).fill(message)
    page.get_by_role("button", name="Send").click()
    expect(replies).to_have_count(before + 1, timeout=60_000)
    return page.locator("#thread > div").last


def new_chat(page):
    page.get_by_role("link", name="New chat").click()
    expect(page.get_by_role("heading", name="How can we help?")).to_be_visible()


def look_at(page, name):
    for width in (390, 1360):
        page.set_viewport_size({"width": width, "height": 860})
        assert_accessible(page)
        assert_fits(page)
        if pictures := os.environ.get("SCREENSHOTS"):
            page.screenshot(path=Path(pictures) / f"{name}-{width}.png", full_page=True)


def test_a_disliked_hotel_is_not_offered_in_the_next_chat_but_is_to_someone_else(new_site, visit):
    site = new_site()
    builder = visit("admin", "/workflows/templates/", on=site)
    builder.get_by_role("form", name="Travel planner").get_by_role("button", name="open the builder").click()
    builder.get_by_role("link", name="Share and start").click()
    builder.get_by_role("button", name="Share the chat by link").click()
    agree_in_browser(builder)
    link = builder.locator("input[value*='/chat/']").input_value()
    one, other = (visit(None, link, on=site) for _ in range(2))

    expect(say(one, PLAN)).to_contain_text("I suggest Hotel Blue Tile")
    expect(say(one, "I did not like Hotel Blue Tile. Find another in Lisbon.")).to_contain_text("Seven Terraces")
    new_chat(one)
    expect(say(one, PLAN)).to_contain_text("I suggest Hotel Seven Terraces")
    expect(one.locator("#thread > div")).not_to_contain_text("Blue Tile")
    expect(say(other, PLAN)).to_contain_text("I suggest Hotel Blue Tile")

    other.get_by_text("Messages that the practice model knows").click()
    look_at(other, "travel-suggestions")
    other.get_by_role("button", name="Too expensive.").click()
    expect(other.locator("#thread")).to_contain_text("Tram Stop Inn, at 110", timeout=60_000)
    builder.goto("/runs/5/")
    expect(builder.get_by_text("heard “too expensive”, so price is less than 150")).to_be_visible()
    expect(builder.get_by_text("so it switches to “Best value for the price first”")).to_be_visible()
    look_at(builder, "travel-run")

    other.get_by_text("What it remembers about you").click()
    expect(other.get_by_role("region", name="What it remembers about you")).to_contain_text("Nothing.")
    workflow = SiteRun(site, 1).state()["workflow"]
    builder.goto(f"/workflows/{workflow}/memories/")
    expect(builder.get_by_role("form", name="Visitor")).to_contain_text("Hotel Blue Tile")
    look_at(builder, "travel-memories")

    one.get_by_text("What it remembers about you").click()
    remembered = one.get_by_role("region", name="What it remembers about you")
    expect(remembered).to_contain_text("Hotel Blue Tile")
    look_at(one, "travel-chat")
    remembered.get_by_role("button", name="Erase Hotel Blue Tile").click()
    expect(remembered).to_contain_text("Erased.")
    new_chat(one)
    expect(say(one, PLAN)).to_contain_text("I suggest Hotel Blue Tile")

    rome = site.start(workflow, "Plan five nights in Rome.")
    assert "850 euros" in rome.output()
    assert act_names(rome, "refinement") == ["briefed", "broken", "accepted"]
    assert act_names(rome, "preloading") == ["loaded"]
    assert "Old Ropeworks Market are both free" in site.start(workflow, "What is free to see in Lisbon?").output()
    assert "I am the practice model" in site.start(workflow, "Plan a week in Oslo.").output()
    booking = site.start(workflow, "Book Tram Stop Inn for three nights.")
    booking.decide("approve")
    assert "3 nights at Tram Stop Inn" in booking.output()
