"""The Test button."""

import asyncio
import uuid
from dataclasses import dataclass

import httpx2

from accounts.refusal import Refused
from workflows.lib import event_loop, outbound
from workflows.lib.exchange import exchange
from workflows.resources.connections import chat, mail, oauth
from workflows.resources.connections.credential import Credential
from workflows.resources.connections.signing import sign

SECONDS = 30


@dataclass(frozen=True)
class Trial:
    works: bool
    message: str


def try_connection(credential: Credential) -> Trial:
    try:
        return event_loop.submit(asyncio.wait_for(_try(credential), SECONDS)).result()
    except Refused as refusal:
        return Trial(False, str(refusal))
    except TimeoutError:
        return Trial(False, f"{credential.host} did not answer within {SECONDS} seconds.")
    except (httpx2.InvalidURL, UnicodeError):
        return Trial(False, "The address cannot be read. Check it.")


async def _try(credential: Credential) -> Trial:
    match credential.kind:
        case "smtp":
            async with mail.signed_in_at(credential):
                return Trial(True, "It works: the mail server let Handrail in. No email was sent.")
        case "slack":
            result = await chat.post_message(credential, "This is a test from Handrail.", uuid.uuid4().hex)
            return (
                Trial(True, "It works: a test message was posted.")
                if result.outcome == "ok"
                else Trial(False, result.value)
            )
        case "oauth":
            await oauth.fetch_token(credential)
            return Trial(True, "It works: the service gave Handrail a token.")
    request = outbound.client().build_request("GET", credential["address"])
    answer = await exchange(request, is_write=False, hide=await sign(request, credential))
    if answer.status in (401, 403):
        return Trial(False, f"The service refused the secret ({answer.status}). Check it, and where it goes.")
    if 200 <= answer.status < 300:
        return Trial(True, "The service answered, and did not refuse the secret.")
    if 300 <= answer.status < 500:
        return Trial(
            False,
            f"The service is there, but this address answers {answer.status}, which says nothing of the secret. "
            "For a real test, give the full address of something that it can read.",
        )
    return Trial(False, answer.result.value)
