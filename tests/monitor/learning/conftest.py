import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from monitor.learning import fits
from monitor.models import Fit
from tests.support.files import block, chain
from tests.support.recordings import as_lines
from workflows.models import Workflow


@pytest.fixture
def workflow(db):
    return Workflow.objects.create(name="Refunds", draft=chain(block("agent"), block("end"), name="Refunds"))


@pytest.fixture
def admin(signed_in):
    return signed_in("admin")


@pytest.fixture
def upload(admin, workflow):
    """Gives the page that the admin sees next."""

    def send(runs, name="runs.jsonl"):
        file = SimpleUploadedFile(name, runs if isinstance(runs, bytes) else as_lines(runs).encode())
        return admin.post(reverse("history_upload", args=[workflow.pk]), {"file": file}, follow=True).text

    return send


@pytest.fixture
def ask(admin, workflow):
    """Presses the button, and gives what the task would be sent."""

    def press():
        admin.post(reverse("learning_fit", args=[workflow.pk]))
        return workflow.pk, Fit.objects.get(workflow=workflow).attempt

    return press


@pytest.fixture
def page(admin, workflow):
    return lambda: " ".join(admin.get(reverse("learning", args=[workflow.pk])).text.split())


@pytest.fixture
def fit(ask, page):
    def run():
        fits.run_fit_attempt(*ask())
        return page()

    return run
