"""What a browser sends is made storable here, once, before any view or query sees it."""

from collections.abc import Callable

from django.http import HttpRequest, HttpResponse, QueryDict

from workflows.lib.values import clean_text

View = Callable[[HttpRequest], HttpResponse]


def storable_text(get_response: View) -> View:
    def middleware(request: HttpRequest) -> HttpResponse:
        # A body is left unread for the API, which takes files and JSON under any content type.
        names = ("GET",) if request.path.startswith("/api/") else ("GET", "POST")
        for name in names:
            setattr(request, name, clean_query(getattr(request, name)))
        request.COOKIES = {name: clean_text(value) for name, value in request.COOKIES.items()}
        return get_response(request)

    return middleware


def clean_query(sent: QueryDict) -> QueryDict:
    cleaned = QueryDict(mutable=True)
    for name, values in sent.lists():
        cleaned.setlist(clean_text(name), [clean_text(value) for value in values])
    return cleaned
