"""The pages of an import: choosing a file, its preview and its progress."""

from dataclasses import replace
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.template.defaultfilters import pluralize
from django.urls import path
from django_htmx.http import HttpResponseClientRefresh

from accounts.access import allow, current_user
from accounts.models import Role
from accounts.refusal import Refused
from workflows.lib.documents.decoding import ENCODINGS
from workflows.lib.documents.limits import MAX_SHEET_ROWS
from workflows.lib.documents.sheet import ReadOptions
from workflows.lib.values import Json
from workflows.models import Table, TableImport
from workflows.models.workspace import current_region
from workflows.resources.tables import changes, imports
from workflows.resources.tables.kinds import CellKind
from workflows.resources.tables.labels import answer_choices, kind_choices
from workflows.resources.tables.mapping import ImportChoices
from workflows.resources.tables.merging import RepeatedKeys
from workflows.resources.tables.preview import modes_for
from workflows.resources.uploads import MAX_UPLOAD_BYTES, file_input_attrs, takes_files

Stage = TableImport.Stage


class FileForm(forms.Form):
    file = forms.FileField(
        help_text=f"CSV, Excel, ODS or JSON, up to {MAX_UPLOAD_BYTES // 10**6} MB and {MAX_SHEET_ROWS:,} rows.",
        widget=forms.FileInput(file_input_attrs() | {"autofocus": True}),
        error_messages={"empty": "This file is empty. Check that you chose the right one."},
    )


class ReadOptionsForm(forms.Form):
    sheet = forms.ChoiceField(required=False)
    headings_row = forms.IntegerField(
        label="Headings are in row",
        required=False,
        min_value=1,
        max_value=100,
        widget=forms.NumberInput({"placeholder": "Work it out"}),
    )
    encoding = forms.ChoiceField(choices={"": "Work it out", **ENCODINGS}, required=False)
    as_written = forms.BooleanField(label="Keep numbers, dates and a row of totals as they are written", required=False)


@allow(Role.BUILDER)
@takes_files
def choose_import_file(request: HttpRequest, pk: int | None = None) -> HttpResponse:
    table = None if pk is None else get_object_or_404(Table, pk=pk)
    form = FileForm(request.POST, request.FILES) if request.method == "POST" else FileForm()
    if form.is_valid():
        file = form.cleaned_data["file"]
        try:
            job = imports.begin_import(file.name, file.read(), table, by=current_user(request))
            return redirect("table_import", job.pk)
        except Refused as refusal:
            form.add_error("file", str(refusal))
    return render(request, "workflows/resources/tables/choose_file.html", {"form": form, "table": table})


@allow(Role.BUILDER)
def table_import(request: HttpRequest, job_id: int) -> HttpResponse:
    """Show an import's preview or progress, and take the choice to check it again, confirm it or cancel it."""
    job = get_object_or_404(TableImport.objects.defer("content"), pk=job_id)
    if job.stage == Stage.DONE:
        messages.success(request, _describe_finished_import(job))
        return redirect("table", job.table_id)
    action, refusal = request.POST.get("do"), ""
    form: Any = ReadOptionsForm(
        request.POST if action == "check" else None, initial=job.reading | {"sheet": job.preview.get("sheet")}
    )
    form.fields["sheet"].choices = [(name, name) for name in job.preview.get("sheets", ())]
    try:
        if action == "cancel":
            imports.cancel_import(job)
            return redirect("table", job.table_id) if job.table_id else redirect("tables")
        if form.is_valid():
            reading = ReadOptions(**form.cleaned_data)
            is_same_file = reading == ReadOptions(**job.reading | {"sheet": job.preview.get("sheet", "")})
            imports.queue_new_preview(job, reading, ImportChoices(**job.choices if is_same_file else {}))
            return redirect(request.path)
        if action in ("import", "preview") and "count" in job.preview:
            _confirm_posted_import(request, job)
            return redirect(request.path)
    except RepeatedKeys as repeated:
        refusal = f"Nothing was imported. {repeated} Choose below what to do with repeated rows."
    except Refused as refused:
        refusal = str(refused)
    context = {"job": job, "form": form, "refusal": refusal, "name": request.POST.get("name", job.name)}
    context |= {"mode": request.POST.get("mode", job.mode), **_import_progress_context(job)}
    if job.stage == Stage.READY:
        context["questions"] = _ambiguity_questions(job, request)
        context |= _mapping_context(job)
    return render(request, "workflows/resources/tables/import.html", context)


@allow(Role.BUILDER)
def import_progress(request: HttpRequest, job_id: int) -> HttpResponse:
    """Show a running import's progress, or have the page reload once the job is gone or no longer at work."""
    job = TableImport.objects.defer("content").filter(pk=job_id).first()
    if job is None or not job.is_at_work:
        return HttpResponseClientRefresh()
    return render(
        request, "workflows/resources/tables/import_progress.html", {"job": job, **_import_progress_context(job)}
    )


def _confirm_posted_import(request: HttpRequest, job: TableImport) -> None:
    """Queue the import with the posted mode, name and answers, or a new preview if it would differ from the last.

    Raises Refused if an ambiguity has no answer.
    """
    reading, choices, name = ReadOptions(**job.reading), _posted_choices(request, job), request.POST.get("name", "")
    is_import = request.POST["do"] == "import" and choices == replace(ImportChoices(**job.choices), allow_repeats=False)
    for question in _ambiguity_questions(job, request):
        if question["chosen"] in dict(question["answers"]):
            reading = replace(reading, **{question["name"]: question["chosen"]})
        elif is_import:
            raise Refused(question["text"])
    posted = request.POST.get("mode")
    mode: Any = "new" if job.table is None else posted if posted in ("update", "replace") else "add"
    if is_import and not (job.preview["doubts"] and (job.table or choices.key)):
        imports.confirm_import(job, reading, mode, name, f"allow_repeats_{mode}" in request.POST)
        return
    imports.queue_new_preview(job, reading, choices, mode=mode, name=name[: changes.MAX_NAME_LENGTH] or job.name)


def _posted_choices(request: HttpRequest, job: TableImport) -> ImportChoices:
    """A heading's field is empty for what was worked out, "out", "column:NAME", or "new:KIND" with a kind's code."""
    names, kinds = {}, {}
    for at, heading in enumerate(job.preview["columns"]):
        what, _, detail = request.POST.get(f"into{at}", "").partition(":")
        if what:
            names[heading] = heading if what == "new" else detail
        if what == "new":
            kinds[heading] = detail
    key = request.POST.getlist("key")
    if any(key) and not key[0]:  # the first list showed the key that was worked out
        key = job.preview.get("key", [])[:1] + key
    return ImportChoices(names, kinds, [name for name in key if name])


def _mapping_context(job: TableImport) -> Json:
    """Each heading with where it goes, and the columns that can be the key."""
    preview, choices = job.preview, ImportChoices(**job.choices)
    targets, added = preview.get("targets", {}), preview.get("added", [])
    existing = [column["name"] for column in job.table.columns] if job.table else []
    headings = []
    for heading, code in zip(preview["columns"], preview.get("proposed", ()), strict=False):
        kind, name = CellKind.from_code(code), choices.names.get(heading)
        label = "Work it out" if kind.name == "text" and preview["doubts"] else kind.label
        chosen = "" if name is None else f"column:{name}" if name else "out"
        if name is None and heading in targets and targets[heading] not in added:
            label = targets[heading]
        elif job.table:
            label = f"New column: {label}" if name is None and targets else "Work it out"
        headings.append(
            {
                "name": heading,
                "label": label,
                "chosen": f"new:{choices.kinds[heading]}" if heading in choices.kinds else chosen,
            }
            | {"may_be_new": heading.casefold() not in map(str.casefold, existing)}
        )
    usual, others = ([(f"new:{code}", label) for code, label in group] for group in kind_choices(current_region()))
    faults = {preview.get("faults", {}).get(mode, "") for mode in modes_for(job.table)}
    return {
        "headings": headings,
        "existing": [(f"column:{name}", name) for name in existing],
        "kinds": (usual, others),
        "key_names": existing or list(targets.values()) or preview["columns"],
        "key": [*choices.key, "", ""][:2],
        "fault": faults.pop() if len(faults) == 1 else "",  # one that no other mode gets round
    }


def _describe_finished_import(job: TableImport) -> str:
    if job.mode != "update":
        count = job.preview["count"]
        return f"Imported {count:,} row{pluralize(count)} from “{job.filename}”."
    updated, added, same = (job.preview["counts"].get(name, 0) for name in ("updated", "added", "unchanged"))
    return f"From “{job.filename}”: {updated:,} row{pluralize(updated)} updated, {added:,} added, {same:,} unchanged."


def _ambiguity_questions(job: TableImport, request: HttpRequest) -> list[Json]:
    return [
        {"name": name, "text": doubt["text"], "value": doubt["value"], "chosen": request.POST.get(name)}
        | {"answers": answer_choices(name, doubt["value"])}
        for name, doubt in job.preview["doubts"].items()
    ]


def _import_progress_context(job: TableImport) -> Json:
    """Return the row count and percent done. Checking takes about a quarter of an import's time, writing the rest."""
    count = job.preview.get("count", 0)
    return {"count": count, "percent": (25 * job.rows_checked + 75 * job.rows_written) // max(count, 1)}


urlpatterns = [
    path("tables/import/", choose_import_file, name="import_table"),
    path("tables/imports/<int:job_id>/", table_import, name="table_import"),
    path("tables/imports/<int:job_id>/progress/", import_progress, name="import_progress"),
    path("tables/<int:pk>/import/", choose_import_file, name="import_into_table"),
]
