"""Changes to the list of models."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import IntegrityError, transaction

from accounts import audit
from accounts.models import User
from accounts.refusal import BadDetail, Refused
from accounts.secrets import encrypt
from workflows.llm.prices import Price
from workflows.llm.server_details import Details, checked
from workflows.llm.servers import Server, from_environment
from workflows.models import ModelServer
from workflows.models.model_server import ModelPrice
from workflows.models.usage import in_a_sentence, workflows_using


def add_model(preset: str, typed: Details, *, by: User) -> ModelServer:
    row = ModelServer(preset=preset)
    with _locked(None) as others:
        row.is_default = from_environment() is None and not any(other.is_default for other in others)
        _store(row, checked(typed, row), others)
        audit.record(by, "model.added", row, address=row.base_url, model=row.model)
    return row


def change_model(row: ModelServer, typed: Details, *, by: User) -> None:
    with _locked(row) as others:
        server, before = checked(typed, row), row.name
        if server.label != before and (uses := workflows_using("model", before)):
            raise BadDetail("name", f"“{before}” cannot be renamed. {in_a_sentence(uses)}")
        _store(row, server, others)
        if row.name != before:
            _move_price(before, row.name)
        key = {"key_removed": True} if typed.drop_key and not server.key else {"new_key": bool(typed.key)}
        audit.record(by, "model.changed", row, was=before, address=row.base_url, model=row.model, **key)


def remove_model(row: ModelServer, *, by: User) -> None:
    with _locked(row) as others:
        if uses := workflows_using("model", row.name):
            raise Refused(f"“{row.name}” cannot be removed. {in_a_sentence(uses)}")
        if row.is_default and others and from_environment() is None:
            raise Refused(f"“{row.name}” is the default model. Make another the default first.")
        audit.record(by, "model.removed", row)
        _forget_price(row.name)
        row.delete()


@transaction.atomic
def set_price(label: str, price: Price | None, *, is_in_dollars: bool, by: User) -> None:
    if price:
        ModelPrice.objects.update_or_create(name=label, defaults=vars(price) | {"is_in_dollars": is_in_dollars})
    else:
        ModelPrice.objects.filter(name=label).delete()
    figures = {"input_price": price and price.sent, "output_price": price and price.written}
    cached = {"cached_price": price.cached} if price and price.cached is not None else {}
    audit.record(by, "model.changed", label, **figures, **cached)


def make_default(row: ModelServer | None, *, by: User) -> None:
    """None is the model that the environment names."""
    if row is None and from_environment() is None:
        raise Refused("Handrail was started without a model of its own. Choose one from the list.")
    with _locked(row):
        ModelServer.objects.filter(is_default=True).update(is_default=False)
        if row:
            row.is_default = True
            row.save(update_fields=["is_default"])
        audit.record(by, "model.made_default", row or "the environment's model")


@contextmanager
def _locked(row: ModelServer | None) -> Iterator[list[ModelServer]]:
    """Locks every model, brings `row` up to date, and gives the others."""
    try:
        with transaction.atomic():
            rows = list(ModelServer.objects.select_for_update().order_by("pk"))
            if row:
                if row not in rows:
                    raise Refused(f"“{row.name}” has been removed.")
                row.refresh_from_db()
            yield [other for other in rows if other != row]
    except IntegrityError:
        raise Refused("Another admin changed the models at the same moment. Try again.") from None


def _move_price(before: str, after: str) -> None:
    if price := ModelPrice.objects.filter(name=before).values("sent", "written", "cached", "is_in_dollars").first():
        ModelPrice.objects.update_or_create(name=after, defaults=dict(price))
        _forget_price(before)


def _forget_price(label: str) -> None:
    if (own := from_environment()) is None or own.label != label:
        ModelPrice.objects.filter(name=label).delete()


def _store(row: ModelServer, server: Server, others: list[ModelServer]) -> None:
    if any(other.name.casefold() == server.label.casefold() for other in others):
        raise BadDetail("name", f"There is already a model called “{server.label}”. Choose another name.")
    row.name, row.base_url, row.model = server.label, server.base_url, server.model
    row.effort = server.effort
    row.encrypted_key = encrypt(server.key) if server.key else ""
    row.save()
