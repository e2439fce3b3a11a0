"""What a call fails with when its connection has no secret to use. The monitor and the inbox know it by these words."""

import re

LOST_SECRET_PATTERN = re.compile(r"The secret of “.+” (has been removed|can no longer be read)")


def removed_message(name: str) -> str:
    return (
        f"The secret of “{name}” has been removed, so nothing can be sent with it. Enter a new one under Connections."
    )


def unreadable_message(name: str) -> str:
    return (
        f"The secret of “{name}” can no longer be read, because Handrail's own secret key has changed. "
        "Enter it again under Connections."
    )
