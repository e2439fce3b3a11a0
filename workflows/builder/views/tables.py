"""The list of tables, and a table's name and columns."""

from django import forms
from django.contrib import messages
from django.db.models import Count
from django.db.models.functions import Lower
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path

from accounts.access import allow, signed_in
from accounts.models import Role
from accounts.refusal import Refused
from workflows.builder.views import tables_grid, tables_import
from workflows.models import Table, TableImport
from workflows.models.usage import workflows_using
from workflows.resources.tables import changes


class NewTableForm(forms.Form):
    name = forms.CharField(widget=forms.TextInput({"autofocus": True, "autocomplete": "off"}))
    columns = forms.CharField(
        help_text="One on each line, such as Order, Customer and Status. You can add more later.",
        widget=forms.Textarea({"rows": 6}),
    )


@allow(Role.BUILDER)
def tables(request: HttpRequest) -> HttpResponse:
    listed = Table.objects.annotate(row_count=Count("rows")).order_by(Lower("name"))
    unfinished = TableImport.objects.filter(by=signed_in(request)).exclude(stage=TableImport.Stage.DONE)
    context = {"tables": listed, "imports": unfinished.only("filename", "stage").order_by("-pk")[:5]}
    return render(request, "workflows/tables/list.html", context)


@allow(Role.BUILDER)
def new_table(request: HttpRequest) -> HttpResponse:
    form = NewTableForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        # Tabs too, which is what a header row pasted from a spreadsheet has.
        columns = [line for line in form.cleaned_data["columns"].replace("\t", "\n").splitlines() if line.strip()]
        if len(columns) == 1:  # all on one line
            columns = [name for name in columns[0].replace(";", ",").split(",") if name.strip()]
        try:
            return redirect("table", changes.create_table(form.cleaned_data["name"], columns, by=signed_in(request)).pk)
        except Refused as refusal:
            form.add_error(None, str(refusal))
    return render(request, "workflows/tables/new.html", {"form": form})


@allow(Role.BUILDER)
def table_settings(request: HttpRequest, pk: int) -> HttpResponse:
    table, me = get_object_or_404(Table, pk=pk), signed_in(request)
    wanted, key, name = (request.POST.get(field, "") for field in ("do", "key", "name"))
    try:
        match wanted:
            case "rename":
                changes.rename_table(table, name, by=me)
                messages.success(request, f"The table is now called “{table.name}”.")
            case "add_column":
                changes.add_column(table, name, by=me)
                messages.success(request, "The column is added.")
            case "rename_column":
                changes.rename_column(table, key, name, by=me)
                messages.success(request, "The column is renamed.")
            case "delete_column":
                changes.delete_column(table, key, by=me)
                messages.success(request, "The column is deleted.")
            case "delete":
                changes.delete_table(table, by=me)
                messages.success(request, f"The table “{table.name}” is deleted.")
                return redirect("tables")
        if wanted:
            return redirect("table_settings", pk)
    except Refused as refusal:
        messages.error(request, str(refusal))
    context = {
        "table": get_object_or_404(Table, pk=pk),
        "uses": workflows_using("table", table.name),
        "refused": {"do": wanted, "key": key, "name": name},
    }
    return render(request, "workflows/tables/settings.html", context)


urlpatterns = [
    path("tables/", tables, name="tables"),
    path("tables/new/", new_table, name="new_table"),
    path("tables/import/", tables_import.choose_file, name="import_table"),
    path("tables/imports/<int:job_id>/", tables_import.table_import, name="table_import"),
    path("tables/imports/<int:job_id>/progress/", tables_import.import_progress, name="import_progress"),
    path("tables/<int:pk>/import/", tables_import.choose_file, name="import_into_table"),
    path("tables/<int:pk>/", tables_grid.grid, name="table"),
    path("tables/<int:pk>/settings/", table_settings, name="table_settings"),
    path("tables/<int:pk>/rows/", tables_grid.add_row, name="add_row"),
    path("tables/<int:pk>/rows/<int:row>/delete/", tables_grid.delete_row, name="delete_row"),
    path("tables/<int:pk>/rows/<int:row>/cells/<slug:key>/", tables_grid.save_cell, name="save_cell"),
]
