from django.urls import path

from console.audit import views as audit
from console.dashboard import views as dashboard
from console.privacy import views as privacy

urlpatterns = [
    path("audit/", audit.log, name="audit"),
    path("audit/export.csv", audit.export, name="audit_export"),
    path("dashboard/", dashboard.dashboard, name="dashboard"),
    path("dashboard/runs/", dashboard.runs_behind, name="dashboard_runs"),
    path("dashboard/compare/", dashboard.compare, name="dashboard_compare"),
    path("dashboard/<slug:sheet>.csv", dashboard.export, name="dashboard_export"),
    path("privacy/", privacy.privacy, name="privacy"),
    path("privacy/erase/", privacy.erasure, name="erasure"),
]
