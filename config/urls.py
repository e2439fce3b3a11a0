from django.urls import include, path, re_path
from django.views.decorators.csrf import csrf_exempt

from accounts.access import public
from console.api import api, unknown_route
from console.api_reference import api_reference, openapi_json
from console.operations.health import healthz
from console.operations.metrics import metrics

handler500 = "console.operations.health.failure_page"
urlpatterns = [
    path("healthz", healthz, name="healthz"),
    path("metrics", metrics, name="metrics"),
    path("api/v1/docs", api_reference, name="api_reference"),
    path("api/v1/openapi.json", openapi_json, name="openapi_json"),
    path("api/v1/", api.urls),
    re_path("^api/", public(csrf_exempt(unknown_route)), name="unknown_api_route"),
    path("", include("accounts.urls")),
    path("", include("workflows.urls")),
    path("", include("workflows.starts.urls")),
    path("", include("workflows.agent.lessons.urls")),
    path("", include("monitor.urls")),
    path("", include("handoffs.urls")),
    path("", include("console.urls")),
]
