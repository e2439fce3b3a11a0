import re

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from playwright.sync_api import expect

from accounts.refusal import Refused
from accounts.tokens import issue_token
from tests.support.browser import assert_accessible, assert_fits
from tests.support.files import agent_file, block, chain
from tests.support.mock import call, say
from tests.support.scans import pdf_of, printed
from workflows.blocks.knowledge import Knowledge
from workflows.builder import drafts
from workflows.graph.file import read_workflow
from workflows.lib.documents import recognition
from workflows.models import Passage, Workspace
from workflows.resources.knowledge import changes, embeddings
from workflows.resources.knowledge.search import search

HANDBOOK = """# Handbook
## Refunds
A refund reaches the original card within five days.
## Cancellation
An order that is pending can be called off.
## Delivery
An order is delivered by courier. An order over 50 is delivered free to any café. 返品は無料です
""".encode()


@pytest.fixture
def collection(db):
    made = changes.create_collection("Shop", by=None)
    changes.add_document(made, "handbook.md", HANDBOOK, by=None)
    return made


def headings(collection, question):
    collection.refresh_from_db()
    return [hit.heading for hit in search(collection, question)]


@pytest.mark.parametrize(
    ("question", "found"),
    [
        ("Why wasn't my order cancelled?", ["Cancellation", "Delivery"]),
        ("When will I be REFUNDED for the zebra?", ["Refunds"]),
        ("cafe", ["Delivery"]),
        ("返品", ["Delivery"]),
        ("\"courier* AND (NEAR -- ' :* \x00 \ud800 %", ["Delivery"]),
        ("What is it?", []),
        ("", []),
    ],
    ids=ascii,
)
def test_a_search_ranks_by_the_stems_of_the_words_that_matter(collection, question, found):
    assert headings(collection, question) == found


def test_a_file_of_the_same_name_replaces_the_document_unless_it_is_unreadable(collection, signed_in):
    client, address = signed_in("builder"), f"/knowledge/{collection.pk}/"

    def add(**files):
        sent = [SimpleUploadedFile(f"{name}.md", content) for name, content in files.items()]
        return client.post(address, {"do": "add", "files": sent}, follow=True).text

    page = add(handbook=b" ", hours=b"# Hours\nThe depot opens at <b>nine</b>.")
    assert re.search("“handbook.md” (has no text|is empty)", page)
    assert sorted(headings(collection, "refund depot")) == ["Hours", "Refunds"]
    assert "&lt;b&gt;nine" in client.get(address, {"q": "depot\x00"}).text
    add(Handbook=b"# Vouchers\nNo refunds.")
    assert headings(collection, "refund") == ["Vouchers"]
    client.post(address, {"do": "remove", "document": collection.documents.get(name="Handbook.md").pk})
    assert headings(collection, "refund") == []


def test_a_file_of_another_name_replaces_the_chosen_document(collection, signed_in):
    client, old = signed_in("builder"), collection.documents.get()
    changes.add_document(collection, "hours.md", b"# Hours\nThe depot opens at nine.", by=None)

    def replace(*names, content=b"# Vouchers\nNo refunds.", chosen=old.pk):
        sent = {"do": "add", "files": [SimpleUploadedFile(name, content) for name in names], "replacing": chosen}
        return client.post(f"/knowledge/{collection.pk}/", sent, follow=True).text

    assert "Choose one file" in replace("a.md", "b.md")
    assert "Another document here is called “hours.md”" in replace("Hours.md")
    assert "is empty" in replace("new.md", content=b" ")
    assert all("has been removed" in replace("new.md", chosen=chosen) for chosen in (old.pk + 99, "x", "9" * 30))
    assert sorted(headings(collection, "refund depot")) == ["Hours", "Refunds"]
    assert "in place of “handbook.md”" in replace("handbook 2031.md")
    assert sorted(headings(collection, "refund depot")) == ["Hours", "Vouchers"]
    assert sorted(collection.documents.values_list("name", flat=True)) == ["handbook 2031.md", "hours.md"]


def test_the_api_replaces_a_document_only_in_its_own_collection(collection, signed_in):
    client, old = signed_in("builder"), collection.documents.get()
    client.defaults["HTTP_AUTHORIZATION"] = f"Bearer {issue_token(client.user, 'Tests')}"

    czech = "# Vrácení\nZboží vrátíte v Plzni.".encode("cp1250")

    def put(within, query="", content=czech):
        address = f"/api/v1/collections/{within.pk}/documents/{old.pk}?filename=new.md{query}"
        return client.put(address, content, "application/octet-stream")

    assert put(changes.create_collection("Other", by=None)).status_code == 404
    assert put(collection, "&encoding=nonsense").status_code == 422
    assert "is a guess" in put(collection).json()["notes"][0]
    assert put(collection, content=b"Long." + b" " * 3_000_000).status_code == 200
    assert put(collection, "&encoding=cp1250").json() == {
        "id": old.pk,
        "name": "new.md",
        "scanned_pages": 0,
        "audience": "",
        "notes": [],
    }
    assert (headings(collection, "refund"), headings(collection, "zbozi")) == ([], ["Vrácení"])


def test_a_document_that_does_not_fit_leaves_the_one_it_would_replace(collection, monkeypatch):
    changes.add_document(collection, "more.md", b"More.", by=None)
    monkeypatch.setattr(changes, "MAX_PASSAGES", 4)
    with pytest.raises(Refused, match="does not fit"):
        changes.add_document(collection, "handbook.md", HANDBOOK + b"## Extra\nText.", by=None)
    assert headings(collection, "refund") == ["Refunds"]


@pytest.mark.parametrize("change", [{"do": "delete"}, {"do": "rename", "name": "Other"}])
def test_a_collection_in_use_keeps_its_name(collection, signed_in, change):
    find = block("knowledge", collection="shop", question="x")
    file = read_workflow(chain(find, block("end", output="x"), links=[("knowledge", "nothing", "end")]))
    client = signed_in("builder")
    drafts.publish(drafts.create_workflow(file, by=None).pk, by=None)
    assert "It is used by the workflow “Order help”" in client.post(f"/knowledge/{collection.pk}/", change).text
    collection.refresh_from_db()
    assert collection.name == "Shop"


def test_without_the_extra_the_page_says_so_and_searches_go_by_words(collection, signed_in, monkeypatch):
    client, address = signed_in("builder"), f"/knowledge/{collection.pk}/"
    client.post(address, {"do": "meaning_on"})
    monkeypatch.setattr(embeddings, "is_installed", lambda: False)
    embeddings.embed_collection(collection.pk)
    assert "Not installed, so searches go by words" in client.get(address).text
    assert headings(collection, "refund") == ["Refunds"]
    assert "not installed on every worker" in collection.meaning_fault


def test_what_a_person_writes_stands_in_for_the_passages():
    done = Knowledge().result_from_call("Thirty days.")
    assert (done.port, done.output["text"]) == ("found", "[A person's answer]\nThirty days.")


def collection_on_screen(visit, name):
    page = visit("builder", "/knowledge/")
    assert_accessible(page)
    page.get_by_label("Name of a new collection").fill(name)
    page.get_by_role("button", name="Make collection").click()
    page.get_by_label("Documents to add").set_input_files(
        {"name": "handbook.md", "mimeType": "text/markdown", "buffer": HANDBOOK}
    )
    page.get_by_role("button", name="Add documents").click()
    expect(page.get_by_text("“handbook.md” is ready to be searched.")).to_be_visible()
    return page


def try_search(page, question):
    page.get_by_label("Try a search").fill(question)
    with page.expect_navigation():
        page.keyboard.press("Enter")
    return page.get_by_role("list", name="Passages found").get_by_role("heading").all_inner_texts()


def test_uploaded_documents_are_cited_on_the_page_by_the_block_and_to_an_agent(site, mock, visit):
    page = collection_on_screen(visit, "Cited handbook")
    assert try_search(page, "How long do refunds take?") == ["handbook.md, Refunds"]
    assert_accessible(page)
    page.set_viewport_size({"width": 390, "height": 800})
    assert_fits(page)
    renamed = {"name": "handbook 2.md", "mimeType": "text/markdown", "buffer": HANDBOOK}
    for file, old in ((renamed, "handbook.md"), (renamed | {"name": "handbook.md"}, "handbook 2.md")):
        page.get_by_label("Documents to add").set_input_files(file)
        page.get_by_label("Does it replace").select_option(label=f"Yes: {old}")
        page.get_by_role("button", name="Add documents").click()
        expect(page.get_by_text(f"in place of “{old}”")).to_be_visible()

    find = block("knowledge", collection="Cited handbook", question="{{start.message}}")
    other = {"beside": [block("no", "end", output="Nothing")], "links": [("knowledge", "nothing", "no")]}
    workflow = site.publish(chain(find, block("end", output="{{knowledge.text}}"), **other))
    cited = "[handbook.md, Refunds]\nA refund reaches the original card within five days."
    assert [site.start(workflow, asked).output() for asked in ("Refunds?", "Zebras?")] == [cited, "Nothing"]

    mock.script(call("policy", question="refund"), say("Five days."))
    tool = {"kind": "knowledge", "name": "policy", "collection": "Cited handbook", "effect": "high_stakes"}
    assert site.start(site.publish(agent_file(mock, [tool]))).output() == "Five days."
    assert "cite the source" in str(mock.requests[0])
    assert "handbook.md, Refunds" in str(mock.requests[-1])


@pytest.mark.one_mode
def test_search_by_meaning_finds_a_passage_that_shares_no_word_with_the_question(visit):
    """With the real model, which is downloaded."""
    page = collection_on_screen(visit, "Handbook by meaning")
    assert try_search(page, "Will I get my money back?") == []
    page.get_by_role("button", name="Switch on").click()
    expect(page.get_by_text("Searches go by words and by meaning.")).to_be_visible(timeout=180_000)
    assert try_search(page, "Will I get my money back?")[0] == "handbook.md, Refunds"
    assert try_search(page, "Which planets have rings?") == []


@pytest.mark.one_mode
def test_a_guessed_encoding_is_named_and_can_be_changed(signed_in):
    client, here = signed_in("builder"), f"/knowledge/{changes.create_collection('Towns', by=None).pk}/"

    def add(encoding=""):
        files = [SimpleUploadedFile(f"{how}.txt", "Jiří z Plzně".encode(how)) for how in ("cp1250", "utf-8")]
        page = client.post(here, {"do": "add", "files": files, "encoding": encoding}, follow=True).content.decode()
        return re.findall("is a guess: (.*?)[.] ", page), {passage.text for passage in Passage.objects.all()}

    assert len(add()[0]) == 1
    assert add("cp1250") == ([], {"Jiří z Plzně"})
    Workspace.objects.create(region="cs_CZ")
    assert add() == (["Central European (Windows-1250)"], {"Jiří z Plzně"})


@pytest.mark.one_mode
def test_a_scanned_page_is_searched_and_one_that_cannot_be_recognised_is_counted(collection, monkeypatch):
    content = pdf_of("Terms of sale", printed("Teapots have a warranty", width=480))
    assert changes.add_document(collection, "terms.pdf", content, by=None).scanned_pages == 0
    collection.refresh_from_db()
    assert [(hit.page, hit.text) for hit in search(collection, "teapot")] == [(2, "Teapots have a warranty")]
    monkeypatch.setattr(recognition, "is_installed", lambda: False)
    assert changes.add_document(collection, "terms.pdf", content, by=None).scanned_pages == 1
