"""Choosing a file, seeing how it will be read, and watching it go in."""

from dataclasses import replace
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.template.defaultfilters import pluralize
from django_htmx.http import HttpResponseClientRefresh

from accounts.access import allow, signed_in
from accounts.models import Role
from accounts.refusal import Refused
from workflows.lib.documents.dates import ORDERS, date_in_words, read_date
from workflows.lib.documents.limits import MOST_ROWS
from workflows.lib.documents.numbers import MARKS, read_number
from workflows.lib.documents.sheet import Reading
from workflows.lib.values import Json
from workflows.models import Table, TableImport
from workflows.resources.tables import imports
from workflows.resources.tables.staging import fit_columns
from workflows.resources.uploads import LARGEST_FILE, file_input, takes_files

Stage = TableImport.Stage


class FileForm(forms.Form):
    file = forms.FileField(
        help_text=f"CSV, Excel, ODS or JSON, up to {LARGEST_FILE // 10**6} MB and {MOST_ROWS:,} rows.",
        widget=forms.FileInput(file_input() | {"autofocus": True}),
        error_messages={"empty": "This file is empty. Check that you chose the right one."},
    )


class ReadingForm(forms.Form):
    sheet = forms.ChoiceField(required=False)
    headings_row = forms.IntegerField(
        label="Headings are in row",
        required=False,
        min_value=1,
        max_value=100,
        widget=forms.NumberInput({"placeholder": "Work it out"}),
    )
    as_written = forms.BooleanField(label="Keep numbers, dates and a row of totals as they are written", required=False)


@allow(Role.BUILDER)
@takes_files
def choose_file(request: HttpRequest, pk: int | None = None) -> HttpResponse:
    table = None if pk is None else get_object_or_404(Table, pk=pk)
    form = FileForm(request.POST, request.FILES) if request.method == "POST" else FileForm()
    if form.is_valid():
        file = form.cleaned_data["file"]
        try:
            return redirect(
                "table_import", imports.begin_import(file.name, file.read(), table, by=signed_in(request)).pk
            )
        except Refused as refusal:
            form.add_error("file", str(refusal))
    return render(request, "workflows/resources/tables/choose_file.html", {"form": form, "table": table})


@allow(Role.BUILDER)
def table_import(request: HttpRequest, job_id: int) -> HttpResponse:
    job = get_object_or_404(TableImport.objects.defer("content"), pk=job_id)
    if job.stage == Stage.DONE:
        count = job.preview["count"]
        messages.success(request, f"Imported {count:,} row{pluralize(count)} from “{job.filename}”.")
        return redirect("table", job.table_id)
    wanted, refusal = request.POST.get("do"), ""
    form: Any = ReadingForm(
        request.POST if wanted == "check" else None, initial=job.reading | {"sheet": job.preview.get("sheet")}
    )
    form.fields["sheet"].choices = [(name, name) for name in job.preview.get("sheets", ())]
    try:
        if wanted == "cancel":
            imports.cancel_import(job)
            return redirect("table", job.table_id) if job.table_id else redirect("tables")
        if form.is_valid():
            imports.check_again(job, Reading(**form.cleaned_data))
            return redirect(request.path)
        if wanted == "import" and "count" in job.preview:
            _confirm(request, job)
            return redirect(request.path)
    except Refused as refused:
        refusal = str(refused)
    context = {"job": job, "form": form, "refusal": refusal, "name": request.POST.get("name", job.name)}
    context |= {"mode": request.POST.get("mode", job.mode), **_progress(job)}
    if job.stage == Stage.READY:
        context["questions"] = _questions(job, request)
        context["fit"] = job.table and fit_columns(job.table, job.preview["columns"])
    return render(request, "workflows/resources/tables/import.html", context)


@allow(Role.BUILDER)
def import_progress(request: HttpRequest, job_id: int) -> HttpResponse:
    job = TableImport.objects.defer("content").filter(pk=job_id).first()
    if job is None or not job.is_at_work:
        return HttpResponseClientRefresh()
    return render(request, "workflows/resources/tables/import_progress.html", {"job": job, **_progress(job)})


def _confirm(request: HttpRequest, job: TableImport) -> None:
    reading = Reading(**job.reading)
    for question in _questions(job, request):
        if question["chosen"] not in dict(question["answers"]):
            raise Refused(question["text"])
        reading = replace(reading, **{question["name"]: question["chosen"]})
    is_replace = request.POST.get("mode") == "replace"
    mode: Any = "new" if job.table is None else "replace" if is_replace else "add"
    imports.confirm_import(job, reading, mode, request.POST.get("name", ""))


def _questions(job: TableImport, request: HttpRequest) -> list[Json]:
    return [
        {"name": name, "text": doubt["text"], "value": doubt["value"], "answers": _answers(name, doubt["value"])}
        | {"chosen": request.POST.get(name)}
        for name, doubt in job.preview["doubts"].items()
    ]


def _answers(question: str, value: str) -> list[tuple[str, str]]:
    if question == "date_order":
        firsts = zip(ORDERS, ("day", "month"), strict=True)
        return [(order, f"{date_in_words(read_date(value, order))} ({first} first)") for order, first in firsts]
    marks = zip(MARKS, ("point", "comma"), strict=True)
    return [(mark, f"{read_number(value, mark)} (the decimal mark is a {word})") for mark, word in marks]


def _progress(job: TableImport) -> Json:
    """Checking the rows takes about a quarter of an import's time, and writing them the rest."""
    count = job.preview.get("count", 0)
    return {"count": count, "percent": (25 * job.rows_checked + 75 * job.rows_written) // max(count, 1)}
