from django.urls import path

from console.audit import views as audit
from handoffs.teams import views

urlpatterns = [
    path("teams/", views.teams, name="teams"),
    path("teams/<int:pk>/", views.one_team, name="team"),
    path("teams/<int:pk>/remove/", views.remove_team, name="remove_team"),
    path("teams/rules/<int:pk>/remove/", views.remove_rule, name="remove_rule"),
    *audit.urlpatterns,
]
