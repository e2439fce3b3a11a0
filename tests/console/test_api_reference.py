import inspect
import re

import pytest
from jsonschema import Draft202012Validator
from openapi_pydantic import OpenAPI

from accounts.tokens import issue_token
from console.api import api
from console.api_reference import openapi_document
from tests.support.files import block, chain
from workflows.runner.advance import advance


def operations():
    paths = openapi_document()["paths"]
    return {f"{method.upper()} {path}": one for path, methods in paths.items() for method, one in methods.items()}


def check(value, content):
    """Stricter than the document, which lets replies gain fields: here a field that it does not name fails."""
    shapes = {
        name: {"additionalProperties": False} | one for name, one in openapi_document()["components"]["schemas"].items()
    }
    schema = content["content"]["application/json"]["schema"] | {"components": {"schemas": shapes}}
    Draft202012Validator(schema).validate(value)


@pytest.mark.one_mode
def test_the_document_is_openapi_and_describes_every_route(client, db):
    served = client.get("/api/v1/openapi.json")
    OpenAPI.model_validate(served.json())
    assert set(re.findall(r'"#/components/schemas/([^"]+)"', served.text)) <= set(
        openapi_document()["components"]["schemas"]
    )
    assert all(one["summary"] for one in operations().values())
    for route, operation in operations().items():
        # Given no summary, django-ninja makes one from the view's name, In Title Case.
        assert not operation["summary"].istitle(), f"give {route} a summary"


@pytest.mark.one_mode
def test_a_route_that_reads_a_body_describes_it():
    views = {
        operation.operation_id or api.get_openapi_operation_id(operation): operation.view_func
        for _, router in api._routers
        for path in router.path_operations.values()
        for operation in path.operations
    }
    for route, one in operations().items():
        reads = re.search(
            r"(_body|file_in|_form_or_json)\(request|request\.(body|read)", inspect.getsource(views[one["operationId"]])
        )
        assert bool(reads) == ("requestBody" in one), route


def test_every_route_takes_and_gives_what_the_document_says(signed_in):
    client, called, known = signed_in("admin"), set(), {}
    token = issue_token(client.user, "Test")

    def call(route, body=None, query="", bearer=token):
        method, path = route.split()
        described = operations()[route]
        if isinstance(body, dict):
            check(body, described["requestBody"])
        reply = getattr(client, method.lower())(
            f"/api/v1{path.format(**known)}{query}",
            headers={"Authorization": f"Bearer {bearer}"},
            **{"data": body, "content_type": "application/json"} if body else {},
        )
        check(reply.json(), described["responses"][str(reply.status_code)])
        if reply.status_code < 300:
            called.add(route)
        return reply.json()

    tool = {"name": "look", "url": "https://shop.example/orders"}
    file = chain(
        block("ask", question="Fine?"), block("end", output="Yes"), links=[("ask", "rejected", "end")], actions=[tool]
    )
    known["workflow_id"] = call("POST /workflows", file)["id"]
    call("PUT /workflows/{workflow_id}", file)
    call("PUT /workflows/{workflow_id}/policy", {"repetition": {"limit": 5}})
    assert "detail" in call("POST /workflows/{workflow_id}/runs", {"input": {}})
    call("POST /workflows/{workflow_id}/publish")
    known["run_id"] = call("POST /workflows/{workflow_id}/runs", {"input": {"message": "Hi"}})["id"]
    advance(known["run_id"])
    known["handoff_id"] = call("GET /handoffs")["items"][0]["id"]
    call("POST /files", b"Hello", "?filename=a.txt")
    known["table_id"] = call("POST /tables", b"Order,Total\nA1,5\n", "?filename=orders.csv")["id"]
    call("POST /tables/{table_id}/rows", b"Order,Total\nA1,6\n", "?filename=orders.csv&mode=update&key=Order")
    call("POST /tables/{table_id}/kinds", {"column": "Total", "kind": "money", "currency": "EUR"})
    known["collection_id"] = call("POST /collections", {"name": "Policies"})["id"]
    known["document_id"] = call("POST /collections/{collection_id}/documents", b"Old", "?filename=a.txt")["id"]
    call("PUT /collections/{collection_id}/documents/{document_id}", b"New", "?filename=b.txt")
    hook = call("POST /workflows/{workflow_id}/webhook")
    secret, known["key"] = hook["secret"], hook["url"].rpartition("/")[2]
    known["key"] = call("POST /hooks/{key}", {"message": "Hi"}, bearer=secret)["status_url"].rpartition("/")[2]
    for route in operations():
        if route.startswith("GET"):
            call(route)
    call("POST /handoffs/{handoff_id}/decision", {"action": "approve"})
    call("POST /runs/{run_id}/cancel")
    note = {"name": "note", "url": "https://shop.example/notes", "confirm": True}
    call("PUT /workflows/{workflow_id}", chain(block("tool", tools=["note"]), block("end"), actions=[note]))
    call("POST /workflows/{workflow_id}/publish")
    known["run_id"] = call("POST /workflows/{workflow_id}/runs", {"input": {"message": "Hi"}, "conversation": "1"})[
        "id"
    ]
    advance(known["run_id"])
    key = call("GET /runs/{run_id}")["confirmation"]["key"]
    call("POST /runs/{run_id}/confirmation", {"key": key, "answer": "change"})
    call("POST /erasures", {"run": known["run_id"]})
    assert called == set(operations())
