from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support import canvas
from tests.support.browser import assert_accessible
from tests.support.files import agent_file, block, chain
from tests.support.mock import call, say

pytestmark = pytest.mark.one_mode
SECRET = "tok-9f27c1aa"


def begin(page, kind):
    canvas.select(page, "Agent")
    canvas.panel(page).get_by_role("button", name="Add a tool").click()
    dialog = page.get_by_role("dialog")
    dialog.get_by_role("radio", name=kind).check()
    return dialog


def test_a_mail_server_is_entered_tested_and_picked_for_notify(visit, site, smtp):
    page = visit("builder", "/connections/")
    page.get_by_role("link", name="Email (SMTP)").click()
    typed = {"Name": "Office mail", "Mail server": smtp.host, "Port": str(smtp.port), "Send from": "help"}
    for label, text in typed.items():
        page.get_by_label(label, exact=True).fill(text)
    page.get_by_label("Encryption").select_option("none")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("Give one email address")).to_be_visible()
    assert_accessible(page)
    page.get_by_label("Send from").fill("help@shop.example")
    page.get_by_role("button", name="Save").click()
    page.get_by_role("button", name="Test: Office mail").click()
    expect(page.get_by_text("It works")).to_be_visible()
    assert_accessible(page)

    notify = block("notify", to="sales@shop.example", subject="New lead", message="{{start.message}}")
    page = canvas.open_builder(visit, site, chain(notify, block("end", output="Done")))
    canvas.select(page, "Notify")
    canvas.setting(page, "Mail server").select_option("Office mail")
    site.start(site.publish(canvas.saved_file(page, site)), "Ann called").output()
    assert [mail.text for mail in smtp.mails] == ["Ann called"]


def test_a_table_tool_names_itself_and_shows_mistakes_only_while_they_last(visit, site, mock):
    page = canvas.open_builder(visit, site, agent_file(mock, []))
    dialog = begin(page, "Look up in a table")
    (table,) = dialog.get_by_label("Table", exact=True).select_option(index=1)
    expect(dialog.get_by_label("Name", exact=True)).to_have_value(f"Find in {table.lower()}")
    dialog.get_by_label("Name", exact=True).fill("?")
    dialog.get_by_role("button", name="Save tool").click()
    expect(dialog.get_by_role("alert")).to_have_count(2)
    dialog.get_by_label("Name", exact=True).fill("Find it")
    dialog.get_by_role("checkbox").first.check()
    expect(dialog.get_by_role("alert")).to_have_count(0)
    dialog.get_by_role("button", name="Save tool").click()

    dialog = begin(page, "Add to a table")
    dialog.get_by_label("Table", exact=True).select_option(table)
    (column,) = dialog.get_by_label("Needs approval when").select_option(index=1)
    dialog.get_by_label("Is over").fill("99.50")
    assert_accessible(page)
    dialog.get_by_role("button", name="Save tool").click()

    dialog = begin(page, "Call another system")
    expect(dialog.get_by_label("Only reads")).to_be_checked()
    dialog.get_by_label("Method").select_option("POST")
    expect(dialog.get_by_label("Changes something")).to_be_checked()
    dialog.get_by_role("button", name="Cancel").click()

    file = canvas.saved_file(page, site)
    find, add = file["actions"]
    assert (find["name"], len(find["match"]), add["kind"]) == ("find_it", 1, "table_add")
    assert add["approve_over"] == {"input": column, "amount": "99.50"}
    site.publish(file)


def test_a_change_gets_its_receipt_and_its_rule_of_success_without_typing_an_inputs_name(visit, site, mock):
    page = canvas.open_builder(visit, site, agent_file(mock, []))
    dialog = begin(page, "Call another system")
    dialog.get_by_label("Name", exact=True).fill("Pay out")
    dialog.get_by_label("Address", exact=True).fill(f"{mock.url}/tools/pay")
    expect(dialog.get_by_label("Safe to repeat")).to_have_count(0)
    dialog.get_by_label("Method").select_option("POST")
    dialog.get_by_role("button", name="Add to Inputs").click()
    dialog.get_by_label("Input name").fill("amount")
    dialog.get_by_label("Safe to repeat").check()
    dialog.get_by_label("Needs approval when").select_option("amount")
    dialog.get_by_label("Is over").fill("100")
    dialog.get_by_label("Words on the receipt").fill("Payment of {sum}")
    dialog.get_by_text("What success looks like").click()
    dialog.get_by_label("It worked when").select_option("equals")
    dialog.get_by_role("button", name="Save tool").click()
    expect(dialog.get_by_role("alert")).to_have_count(2)

    dialog.get_by_label("Words on the receipt").fill("Payment of ")
    dialog.get_by_role("button", name="Insert amount").click()
    page.keyboard.type(" to you")
    dialog.get_by_label("The customer confirms it first").check()
    dialog.get_by_label("Part of the reply", exact=True).fill("rc")
    dialog.get_by_label("Values that mean it worked, row 1").fill("00")
    assert_accessible(page)
    dialog.get_by_role("button", name="Save tool").click()

    (tool,) = (file := canvas.saved_file(page, site))["actions"]
    assert (tool["safe_to_repeat"], tool["receipt"]) == (True, "Payment of {amount} to you")
    assert tool["confirm"] is True
    assert tool["success"] == {"when": "equals", "field": "rc", "values": ["00"], "refusals": []}
    site.publish(file)


def test_a_refund_in_cents_is_set_up_and_corrected_in_euros(visit, site, mock):
    page = canvas.open_builder(visit, site, agent_file(mock, []))
    dialog = begin(page, "Call another system")
    dialog.get_by_label("Name", exact=True).fill("Refund")
    dialog.get_by_label("Address", exact=True).fill(f"{mock.url}/tools/refund")
    dialog.get_by_label("Method").select_option("POST")
    dialog.get_by_role("button", name="Add to Inputs").click()
    dialog.get_by_label("Input name").fill("amount")
    dialog.get_by_label("Needs approval when").select_option("amount")
    dialog.get_by_label("Is over").fill("10000")
    dialog.get_by_label("Type", exact=True).select_option("money")
    dialog.get_by_role("button", name="Save tool").click()
    expect(dialog.get_by_label("Currency", exact=True)).to_be_focused()
    dialog.get_by_label("Currency", exact=True).select_option("EUR")
    dialog.get_by_label("The system counts in").select_option("cents")
    expect(dialog.get_by_label("Is over, in EUR")).to_have_value("")
    dialog.get_by_label("Is over").fill("1.500")
    expect(dialog.get_by_role("alert")).to_contain_text("Write 1500 or 1.5000.")
    dialog.get_by_label("Is over").fill("99,50")
    dialog.get_by_text("Money in the reply").click()
    dialog.get_by_role("button", name="Add to Amounts").click()
    dialog.get_by_label("Name in the reply").fill("fee")
    dialog.get_by_label("Currency", exact=True).last.select_option(label="The one in the reply")
    dialog.get_by_label("Part that has the currency").fill("currency")
    dialog.get_by_label("The system counts in").last.select_option("cents")
    assert_accessible(page)
    dialog.get_by_role("button", name="Save tool").click()
    expect(canvas.panel(page)).to_contain_text("Approval over 99.50 EUR")

    mock.tools["refund"] = lambda _: {"fee": 25, "currency": "eur"}
    mock.script(call("refund", amount=130), say("All settled."))
    run = site.start(site.publish(canvas.saved_file(page, site)))
    page = visit("operator", f"/inbox/{run.case('complexity')['id']}/")
    expect(page.get_by_label("Amount", exact=True)).to_have_value("€130.00")
    page.get_by_label("Amount", exact=True).fill("120,505 €")
    page.get_by_role("button", name="Approve and make it").click()
    expect(page.get_by_text("could have decimals or be in thousands").first).to_be_visible()
    page.get_by_label("Amount", exact=True).fill("120,50")
    page.get_by_role("button", name="Approve and make it").click()
    assert run.output() == "All settled."
    assert mock.calls("refund") == [{"amount": 12050}]
    assert mock.told('"fee": {"amount": "0.25", "currency": "EUR"}')


def test_a_key_in_any_script_is_picked_from_a_reply(visit, site, mock):
    mock.tools["get"] = lambda _: {"Номер заказа": "З-17", "@id": "T-88"}
    file = chain(block("http", url=f"{mock.url}/tools/get", method="GET", effect="read"), block("end", output="Done"))
    site.start(workflow := site.publish(file)).output()
    page = visit("builder", f"/workflows/{workflow}/")
    canvas.fill_setting(page, "End", "Result", "")
    canvas.insert_value(page, "End", "Result", "HTTP action › Reply › Номер заказа")
    canvas.insert_value(page, "End", "Result", "HTTP action › Reply › Id")
    assert site.start(site.publish(canvas.saved_file(page, site))).output() == "З-17T-88"


def test_tools_come_from_curl_openapi_and_mcp(visit, site, mock, mcp):
    page = canvas.open_builder(visit, site, agent_file(mock, []))
    dialog = begin(page, "From a curl command")
    dialog.get_by_label("Command", exact=True).fill(
        f"curl '{mock.url}/tools/stock?item=cup' -H 'Authorization: Bearer {SECRET}'"
    )
    dialog.get_by_role("button", name="Read the command").click()
    dialog.get_by_label("Name of the connection").fill("Stock room")
    dialog.get_by_role("button", name="Keep as a connection").click()
    expect(dialog.get_by_label("Connection", exact=True)).to_have_value("Stock room")
    assert_accessible(page)
    dialog.get_by_role("button", name="Save tool").click()

    dialog = begin(page, "From an OpenAPI file")
    dialog.get_by_label("OpenAPI file", exact=True).set_input_files(
        Path(__file__).parents[1] / "workflows/tools/importers/shop.yaml"
    )
    dialog.get_by_label("Address of the service").fill(f"{mock.url}/tools/")
    dialog.get_by_role("checkbox", name="Get order").check()
    dialog.get_by_role("checkbox", name="Change an order").check()
    dialog.get_by_label("Effect of Change an order").select_option("high_stakes")
    expect(dialog.get_by_role("checkbox", name="Add photo")).to_be_disabled()
    assert_accessible(page)
    dialog.get_by_role("button", name="Add 2 tools").click()

    dialog = begin(page, "From an MCP server")
    dialog.get_by_label("Address of the MCP server").fill(mcp.url)
    dialog.get_by_role("button", name="List its tools").click()
    dialog.get_by_role("checkbox", name="Get order").check()
    dialog.get_by_role("button", name="Add the tool").click()

    file = canvas.saved_file(page, site)
    effects = {"get_stock": "read", "get_order": "read", "change_an_order": "high_stakes", "get_order_2": "read"}
    assert {tool["name"]: tool["effect"] for tool in file["actions"]} == effects
    mock.script(
        call("get_stock", item="mug"), call("get_order", id="A1"), call("get_order_2", number="A17"), say("Done.")
    )
    assert site.start(site.publish(file)).output() == "Done."
    stock, order = (one for one in mock.received if one.path.startswith("/tools"))
    assert (stock.path, stock.headers["Authorization"], order.path) == (
        "/tools/stock?item=mug",
        f"Bearer {SECRET}",
        "/tools/orders/A1",
    )
    assert mock.told("packed")
    assert SECRET not in f"{file}{mock.requests}"
