"""The routes of the builder's pages, and of the resources that workflows use."""

from django.urls import path

from workflows.builder.describe import views as describe
from workflows.builder.from_run.views import run_save_workflow
from workflows.builder.samples import views as templates
from workflows.builder.trials import case_views
from workflows.builder.trials import views as trials
from workflows.builder.versions import views as versions
from workflows.builder.views import access, builder, importers, listing
from workflows.llm import views as models
from workflows.resources.connections import views as connections
from workflows.resources.knowledge import views as knowledge
from workflows.resources.memories import views as memories
from workflows.resources.tables import import_views as table_imports
from workflows.resources.tables import views as tables
from workflows.runner import downloads
from workflows.starts.views import manual

urlpatterns = [
    *templates.urlpatterns,
    path("workflows/", listing.workflows, name="workflows"),
    path("workflows/new/", listing.workflow_new, name="workflow_new"),
    path("workflows/describe/", describe.draft_from_description, name="workflow_describe"),
    path("workflows/<int:workflow_id>/", builder.builder, name="builder"),
    path("workflows/<int:workflow_id>/draft/", builder.workflow_draft, name="workflow_draft"),
    path("workflows/<int:workflow_id>/choices/", builder.workflow_choices, name="workflow_choices"),
    path("workflows/<int:workflow_id>/publish/", builder.workflow_publish, name="workflow_publish"),
    path("workflows/<int:workflow_id>/access/", access.workflow_access, name="workflow_access"),
    path("workflows/<int:workflow_id>/run/", manual.run_new, name="run_new"),
    path("runs/<int:run_id>/save-as-workflow/", run_save_workflow, name="run_save_workflow"),
    *connections.urlpatterns,
    *listing.urlpatterns,
    *trials.urlpatterns,
    *case_views.urlpatterns,
    *versions.urlpatterns,
    *downloads.urlpatterns,
    *importers.urlpatterns,
    *models.urlpatterns,
    *tables.urlpatterns,
    *table_imports.urlpatterns,
    *knowledge.urlpatterns,
    *memories.urlpatterns,
]
