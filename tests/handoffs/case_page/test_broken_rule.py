from tests.support.browser import assert_accessible, assert_fits
from tests.support.desk import paid, refund
from tests.support.shop_rules import DELIVERED, DONE, WITHIN_PRICE, publish, rule, shop


def test_an_operator_sees_the_values_that_broke_a_rule_and_overrules_it(site, mock, visit):
    mock.script(refund(99), DONE)
    name = "Refunds stay within the price"
    run = site.start(publish(site, shop(mock), rule(f"AND({DELIVERED}, {WITHIN_PRICE})", "handoff", name)))
    for width in (390, 1360):
        page = visit("operator", f"/inbox/{run.case('business_rules')['id']}/", width)
        summary = page.get_by_role("region", name="Summary").inner_text()
        assert all(words in summary for words in (name, "All calls together › amount: 99", "Order › price: 50"))
        page.get_by_text("Correct or overrule", exact=True).click()
        assert_fits(page)
    assert_accessible(page)
    with page.expect_navigation():
        page.get_by_role("button", name="Make the call").click()
    assert run.output() and paid(mock) == [99]
