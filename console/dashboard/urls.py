from django.urls import path

from console.dashboard import views

urlpatterns = [
    path("dashboard/", views.dashboard, name="dashboard"),
    path("dashboard/runs/", views.runs_behind, name="dashboard_runs"),
    path("dashboard/compare/", views.compare, name="dashboard_compare"),
    path("dashboard/<slug:sheet>.csv", views.export, name="dashboard_export"),
]
