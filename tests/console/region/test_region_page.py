import pytest

from accounts.models import AuditEntry
from console.audit.sentences import describe_entry
from workflows.models.workspace import current_region

pytestmark = pytest.mark.one_mode
OFFER = "Choose your region"


def test_an_admin_sets_the_region_and_it_is_audited_once(signed_in):
    admin = signed_in("admin")
    for _ in range(2):
        assert admin.post("/region/", {"region": "de_DE"}).status_code == 302
    assert current_region().name == "de_DE"
    entry = describe_entry(AuditEntry.objects.get(action="region.set"))
    assert (entry.did, entry.details) == ("changed the region", ["From none to Germany (German)"])
    assert "Choose one from the list." in admin.post("/region/", {"region": "../xx"}).text
    assert current_region().name == "de_DE"


@pytest.mark.parametrize(
    ("region", "expected"),
    [
        ("de_DE", ["0,75", "1.249,90\xa0€", "31.12.2030", "1.300</dt><dd>One thousand", "3 April 2030"]),
        ("en_US", ["0.75", "$1,249.90", "Dec 31, 2030", "1.300</dt><dd>One and three", "4 March 2030"]),
        ("nonsense", ["2030-12-31", "1.300</dt><dd>They are asked"]),
    ],
)
def test_the_preview_shows_how_values_read_and_saves_nothing(signed_in, region, expected):
    page = signed_in("admin").get("/region/", {"region": region}).text
    assert [text for text in expected if text not in page] == []
    assert current_region().name == ""


def test_it_is_offered_to_an_admin_until_one_has_chosen_even_none(signed_in):
    admin = signed_in("admin")
    assert OFFER in admin.get("/workflows/").text and OFFER not in signed_in("builder").get("/workflows/").text
    assert '"fr_CH" selected' in admin.get("/region/", headers={"Accept-Language": "xx,fr-CH;q=0.9"}).text
    assert current_region().name == ""
    admin.post("/region/", {"region": ""})
    assert OFFER not in admin.get("/workflows/").text
