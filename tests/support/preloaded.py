"""Imports the libraries that take most of a Handrail process's start-up. The fork server loads this module once.

Handrail's own modules are not among them: they read the settings, which differ from one process to the next.
"""

import gc
from importlib import import_module

LIBRARIES = """
    celery.app.base celery.bin.celery celery.worker kombu.transport.redis
    channels.generic.websocket channels.layers
    django.core.handlers.asgi django.core.management.commands.migrate django.db.models django.forms
    django.template.defaulttags django.views.generic
    aiosmtplib cryptography.fernet httpcore2 httpx2 jsonschema prometheus_client psycopg psycopg_pool pydantic.main
    redis snowballstemmer uvicorn uvloop yaml
    genai_prices openai.resources.chat pydantic_ai.direct
    pydantic_ai.models.ollama pydantic_ai.models.openai pydantic_ai.models.openrouter
"""

gc.disable()
for library in LIBRARIES.split():
    import_module(library)
gc.freeze()
gc.enable()
