"""A requester in a site's hosted chat."""

import re
import uuid

from tests.support.site import SiteRun


class SiteChat:
    def __init__(self, site, workflow, role="builder"):
        self.site, self.workflow, self.role, self.key = site, workflow, role, uuid.uuid4().hex
        self.address = f"/workflows/{workflow}/chat/"

    def send(self, message):
        self._post(self.address, chat=self.key, message=message, once=uuid.uuid4().hex)

    def say(self, message):
        self.send(message)
        listed = self.site.http.get(f"/runs/?workflow={self.workflow}", headers=self._headers()).text
        latest = max(map(int, re.findall(r'href="/runs/(\d+)/"', listed)))
        self.site.started.append(latest)
        return SiteRun(self.site, latest)

    def page(self):
        return self.site.http.get(f"{self.address}?chat={self.key}", headers=self._headers()).text

    def rate_down(self):
        self._post(re.findall(r'hx-post="([^"]+helpful=no)"', self.page())[-1])

    def _post(self, address, **fields):
        answer = self.site.http.post(address, data=fields, headers=self._headers())
        assert answer.is_success, answer.text

    def _headers(self):
        cookies = self.site.cookies(self.role)
        line = "; ".join(f"{name}={value}" for name, value in cookies.items())
        return {"Cookie": line, "X-CSRFToken": cookies["handrail_csrf"]}
