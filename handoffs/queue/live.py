"""Keeps the count in the navigation and the inbox up to date."""

from django.http import QueryDict

from accounts.models import Role
from accounts.sockets import GuardedConsumer
from config.incoming import clean_query
from handoffs.lifecycle import INBOX
from handoffs.queue.news import news


class InboxConsumer(GuardedConsumer):
    roles = (Role.OPERATOR,)
    _seen = ""

    @property
    def group(self) -> str:
        return INBOX

    async def catch_up(self) -> None:
        query = clean_query(QueryDict(self.scope["query_string"]))
        self._seen, fragments = await self.query(lambda: news(self.user, query, self._seen))
        if fragments:
            await self.send(text_data=fragments)
