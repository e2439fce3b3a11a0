from django.http import HttpRequest
from ninja import Query, Router

from accounts.models import Role
from workflows.api.conventions import Page, TokenOf
from workflows.blocks import BLOCKS
from workflows.lib.values import Json

router = Router(auth=TokenOf(Role.BUILDER))


@router.get("/blocks")
def list_blocks(request: HttpRequest, page: Query[Page]) -> Json:
    blocks = list(BLOCKS.items())[page.offset : page.offset + page.limit]
    return {"items": [{"type": kind, "settings": block.form_schema()} for kind, block in blocks]}
