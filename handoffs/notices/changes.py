from collections.abc import Sequence

from django.db import transaction
from django.utils import timezone

from accounts import audit
from accounts.models import Team, User
from accounts.refusal import Refused
from accounts.secrets import encrypt
from handoffs.models.notice import Delivery, Mailer, Subscription
from handoffs.notices import webhooks
from handoffs.notices.sending import MAX_TRIES
from workflows.lib.address import origin_of
from workflows.models import Connection

MAX_WEBHOOKS = 50


@transaction.atomic
def set_email(person: User, address: str, kinds: Sequence[str]) -> None:
    """Save and audit where a person's notices are emailed, and which kinds. An empty address unsubscribes them."""
    if address:
        chosen = {"way": Subscription.Way.EMAIL, "address": address, "kinds": list(kinds)}
        Subscription.objects.update_or_create(person=person, defaults=chosen)
    else:
        Subscription.objects.filter(person=person).delete()
    audit.record(person, "notices.email_set", person, address=address, kinds=kinds)


@transaction.atomic
def set_mailer(connection: Connection | None, *, by: User | None) -> None:
    """Choose the connection that emails notices. None turns email off and deletes the unsent emails."""
    if connection:
        Mailer.objects.update_or_create(pk=1, defaults={"connection": connection})
    else:
        Mailer.objects.all().delete()
        Delivery.objects.filter(subscription__way=Subscription.Way.EMAIL).delete()
    audit.record(by, "notices.mail_server_set", connection or "none")


@transaction.atomic
def add_webhook(name: str, way: str, url: str, team: Team | None, kinds: Sequence[str], *, by: User | None) -> str:
    """Save a webhook, and return the secret that it will be signed with, which is never shown again."""
    if Subscription.objects.filter(person=None).count() >= MAX_WEBHOOKS:
        raise Refused(f"There can be at most {MAX_WEBHOOKS} webhooks. Remove one first.")
    secret = webhooks.new_secret() if way == Subscription.Way.SIGNED else ""
    webhook = Subscription(name=name, way=way, team=team, kinds=list(kinds), address=origin_of(url))
    webhook.encrypted_url, webhook.encrypted_secret = encrypt(url), encrypt(secret)
    webhook.save()
    audit.record(by, "notices.webhook_added", webhook, host=webhook.address, team=team, kinds=kinds)
    return secret


@transaction.atomic
def remove_webhook(webhook: Subscription, *, by: User | None) -> None:
    audit.record(by, "notices.webhook_removed", webhook)
    webhook.delete()


@transaction.atomic
def retry_failed_deliveries(subscription: Subscription, *, by: User | None) -> int:
    """Make failed deliveries due now, and return how many. Any that was given up gets a whole new round of tries."""
    failed = subscription.deliveries.exclude(error="")
    failed.filter(tries__gte=MAX_TRIES).update(tries=0)
    count = failed.update(due_at=timezone.now())
    audit.record(by, "notices.retried", subscription, messages=count)
    return count
