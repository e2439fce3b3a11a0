"""The ASGI application. Import it only after Django is set up, as `handrail serve` does."""

from channels.routing import ProtocolTypeRouter, URLRouter
from django.core.asgi import get_asgi_application

from accounts.sockets import guarded_socket_app
from console.middleware import limit_body
from handoffs.urls import sockets as inbox_sockets
from monitor.urls import sockets as run_sockets

sockets = [*run_sockets, *inbox_sockets]
application = ProtocolTypeRouter(
    {
        "http": limit_body(get_asgi_application()),
        "websocket": guarded_socket_app(URLRouter(sockets)),
    }
)
