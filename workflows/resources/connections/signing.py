from urllib.parse import quote

import httpx2

from accounts.refusal import Refused
from workflows.lib.address import origin_of
from workflows.lib.redaction import Hide, make_redactor, to_base64
from workflows.resources.connections import oauth
from workflows.resources.connections.credential import Credential


async def sign_request(request: httpx2.Request, credential: Credential) -> Hide:
    """Add the credential to the request, and return a redactor for the reply. After Refused, nothing was sent."""
    if origin_of(str(request.url)) != credential.host:
        raise Refused(f"Nothing was sent, because the connection “{credential.name}” is only for {credential.host}.")
    secret = credential["secret"]
    if credential.kind == "basic":
        pair = f"{credential['username']}:{secret}"
        request.headers["Authorization"] = f"Basic {to_base64(pair)}"
        # A service that takes its key as the user name wants no password, or an "x".
        return make_redactor(to_base64(pair), secret if len(secret) > 1 else credential["username"])
    if credential.kind in ("bearer", "oauth"):
        token = await oauth.get_or_refresh_token(credential) if credential.kind == "oauth" else secret
        request.headers["Authorization"] = f"Bearer {token}"
        return make_redactor(secret, token)
    if credential["place"] == "header":
        request.headers[credential["key_name"]] = secret
    else:
        name = quote(credential["key_name"], safe="")
        others = [pair for pair in request.url.query.decode().split("&") if pair and pair.partition("=")[0] != name]
        request.url = request.url.copy_with(query="&".join([*others, f"{name}={quote(secret, safe='')}"]).encode())
    return make_redactor(secret, secret.rpartition(" ")[2])  # a key may follow a word, as in "Token 4f1c"
