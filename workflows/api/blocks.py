from django.http import HttpRequest
from ninja import Query, Router

from accounts.models import Role
from workflows.api import schemas
from workflows.api.conventions import Listed, Page, TokenOf
from workflows.blocks import BLOCKS
from workflows.lib.values import Json

router = Router(auth=TokenOf(Role.BUILDER), tags=["Workflows"])


@router.get("/blocks", summary="List the kinds of block", response=Listed[schemas.BlockType])
def list_blocks(request: HttpRequest, page: Query[Page]) -> Json:
    blocks = list(BLOCKS.items())[page.offset : page.offset + page.limit]
    return {"items": [{"type": kind, "settings": block.form_schema()} for kind, block in blocks]}
