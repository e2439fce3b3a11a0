"""Uses a Handrail through its API and its forms, wherever it runs."""

from abc import ABC, abstractmethod

from tests.support.waiting import eventually


class SiteClient(ABC):
    """A `role` may carry a suffix, as in operator2, for a second person of that role. It is their name too."""

    def __init__(self):
        self.started = []
        self.http = self.client()

    @abstractmethod
    def client(self, **options):
        """A new `httpx2.Client` whose requests go to this site."""

    @abstractmethod
    def token(self, role):
        """The person's API token. Their account is made at first use."""

    @abstractmethod
    def cookies(self, role):
        """The cookies of a browser in which the person is signed in."""

    def wait_for(self, look, what, seconds):
        """Returns the first true value that `look` gives."""
        return eventually(look, what, seconds)

    def submit(self, role, path, /, files=None, **fields):
        """Sends a form that must be accepted, and returns where it leads."""
        cookies = self.cookies(role)
        with self.client(cookies=cookies) as browser:
            sent = browser.post(path, data={"csrfmiddlewaretoken": cookies["handrail_csrf"], **fields}, files=files)
        assert sent.is_redirect, sent.text
        return sent.headers["Location"]

    def send(self, method, path, body=None, role="admin", headers=None):
        sent = ({"Authorization": f"Bearer {self.token(role)}"} if role else {}) | (headers or {})
        content = {"content": body} if isinstance(body, bytes) else {"json": body}
        answer = self.http.request(method, f"/api/v1{path}", headers=sent, **content)
        return answer.status_code, answer.json() if "json" in answer.headers["Content-Type"] else answer.text

    def api(self, method, path, body=None, role="admin", headers=None):
        status, answer = self.send(method, path, body, role, headers)
        assert status < 300, (method, path, status, answer)
        return answer

    def publish(self, file, **policy):
        workflow = self.api("POST", "/workflows", file)["id"]
        if policy:
            self.api("PUT", f"/workflows/{workflow}/policy", policy)
        self.api("POST", f"/workflows/{workflow}/publish")
        return workflow

    def start(self, workflow, message="Where is order A17?", **more):
        given = message if isinstance(message, dict) else {"message": message}
        self.started.append(self.api("POST", f"/workflows/{workflow}/runs", {"input": given, **more})["id"])
        return SiteRun(self, self.started[-1])


class SiteRun:
    def __init__(self, site, identifier):
        self.site, self.id = site, identifier

    def state(self):
        return self.site.api("GET", f"/runs/{self.id}")

    def events(self, kind=None):
        events = self.site.api("GET", f"/runs/{self.id}/events?limit=1000")["items"]
        return [event for event in events if kind in (None, event["type"])]

    def children(self):
        return self.site.api("GET", f"/runs/{self.id}/children?limit=1000")["items"]

    def child(self, place):
        """Counted from 1."""
        return SiteRun(self.site, eventually(self.children, "a child run")[place - 1]["id"])

    def rest(self, seconds=60):
        """Waits until the run is with a person or has ended."""

        def resting():
            state = self.state()
            return state["status"] not in ("queued", "running") and state["waits_for"] in (None, "person") and state

        return self.site.wait_for(resting, f"a pause or the end of run {self.id}", seconds)

    def case(self, kind=None):
        assert (state := self.rest())["status"] == "waiting", state
        (listed,) = self.site.api("GET", f"/handoffs?run={self.id}&status=open")["items"]
        case = self.site.api("GET", f"/handoffs/{listed['id']}")
        assert kind in (None, case["trigger"]["kind"]), case["summary"]
        return case

    def decide(self, action, **fields):
        self.site.api("POST", f"/handoffs/{self.case()['id']}/decision", {"action": action, **fields})

    def output(self):
        state = self.rest()
        assert state["status"] == "succeeded", self.case()["summary"] if state["status"] == "waiting" else state
        return state["output"]
