from django.urls import path

from console.audit import views as audit
from console.dashboard import views as dashboard
from console.privacy import views as privacy
from console.region.views import region_page

urlpatterns = [
    path("audit/", audit.audit_log_page, name="audit"),
    path("audit/export.csv", audit.export_audit_log, name="audit_export"),
    path("dashboard/", dashboard.dashboard, name="dashboard"),
    path("dashboard/runs/", dashboard.figure_runs_page, name="dashboard_runs"),
    path("dashboard/compare/", dashboard.comparison_page, name="dashboard_compare"),
    path("dashboard/<slug:sheet>.csv", dashboard.export_sheet, name="dashboard_export"),
    path("privacy/", privacy.privacy_page, name="privacy"),
    path("privacy/erase/", privacy.erasure_page, name="erasure"),
    path("region/", region_page, name="region"),
]
