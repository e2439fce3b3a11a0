import re

import httpx2
import pytest

from tests.support.site import SiteRun
from tests.support.waiting import eventually


class Person:
    """Uses the site's pages as a browser would."""

    def __init__(self, site, role):
        self.site = site
        cookies = site.cookies(role)
        self.http = httpx2.Client(
            base_url=site.url, cookies=cookies, headers={"X-CSRFToken": cookies["handrail_csrf"]}, timeout=60
        )
        self.get, self.post = self.http.get, self.http.post

    def test(self, workflow, files=None, **fields):
        answer = self.post(f"/workflows/{workflow}/test/", data=fields, files=files)
        assert "json" in answer.headers["Content-Type"], answer.text
        self.site.started.append(answer.json()["run"])
        return SiteRun(self.site, answer.json()["run"])

    def save_case(self, run):
        address = eventually(lambda: re.search(r".*/cases/\d+/", self._saved(run)), "the run to rest")
        return address[0]

    def _saved(self, run):
        return self.post(f"/runs/{run.id}/save-as-case/").headers["Location"]


@pytest.fixture
def builder(site):
    person = Person(site, "builder")
    yield person
    person.http.close()
