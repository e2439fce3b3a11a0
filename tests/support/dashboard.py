"""Reading the dashboard as a person would."""

import csv
import html
import io
import re

from console.dashboard.counting import count_ended_requests
from handoffs.models.total import Uncounted


def count_all():
    for _ in range(20):
        count_ended_requests()
    assert not Uncounted.objects.exists()


def words(markup):
    return " ".join(html.unescape(re.sub("<[^>]+>", " ", markup)).split())


def table(page, caption):
    """By the first cell of each row, the others."""
    body = re.search(rf"<caption[^>]*>{caption}</caption>.*?<tbody>(.*?)</tbody>", page.text, re.S)[1]
    rows = [
        [words(cell) for cell in re.findall("<t[hd].*?</t[hd]>", row)] for row in body.splitlines() if "<tr>" in row
    ]
    return {name: cells for name, *cells in rows}


def tiles(page):
    """Alone, after a nudge, with a person, failed, cancelled."""
    return [int(count) for count in re.findall(r"<strong>(\d+)</strong>", page.text)]


def links(page):
    return {html.unescape(one) for one in re.findall(r'href="(/dashboard/runs/[^"]+)"', page.text)}


def listed(page):
    return [int(pk) for pk in re.findall(r'id="run-(\d+)"', page.text)]


def sheet(client, name, **filters):
    reply = client.get(f"/dashboard/{name}.csv", filters)
    return list(csv.reader(io.StringIO(reply.content.decode("utf-8-sig"))))[1:]
