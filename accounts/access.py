"""Who may open a page. A view that names no rule is refused to everyone."""

from collections.abc import Callable
from typing import Any, TypeVar

from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.utils.deprecation import MiddlewareMixin
from django_htmx.http import HttpResponseClientRefresh

from accounts.models import Role, User

V = TypeVar("V", bound=Callable[..., Any])
ANYONE_SIGNED_IN = tuple(Role)


def allow(*roles: Role) -> Callable[[V], V]:
    """Opens a view to these roles. An admin may do everything."""

    def set_roles(view: V) -> V:
        vars(view)["roles"] = roles
        return view

    return set_roles


def public(view: V) -> V:
    """Opens a view to people who are not signed in."""
    vars(view)["public"] = True
    return view


def current_user(request: HttpRequest) -> User:
    """Returns the signed-in user of a request that `allow` has let through."""
    if not isinstance(request.user, User):
        raise PermissionDenied
    return request.user


class DenyByDefault(MiddlewareMixin):
    def process_view(self, request: HttpRequest, view: Callable[..., Any], *_: object) -> HttpResponse | None:
        """Lets API and public views pass, sends strangers to sign in, and refuses a user without the view's roles."""
        is_api = request.resolver_match and request.resolver_match.namespace == "api"  # it checks tokens itself
        if is_api or getattr(view, "public", False):
            return None
        if not request.user.is_authenticated:
            if "HX-Request" in request.headers:
                return HttpResponseClientRefresh()  # or the sign-in page would land inside a fragment
            return redirect_to_login(request.get_full_path())
        roles = getattr(view, "roles", None)
        if roles is None or not current_user(request).may_act_as(*roles):
            raise PermissionDenied
        return None
