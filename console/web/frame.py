"""What every page does before and after its view: sign-in, workspace, role check and errors."""

from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any

from django.contrib import messages
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse, HttpResponseBase, HttpResponseRedirect
from django.template.response import SimpleTemplateResponse
from django.urls import reverse
from django.utils import timezone
from django.utils.cache import patch_vary_headers
from django.utils.http import url_has_allowed_host_and_scheme
from django_htmx.http import HttpResponseClientRedirect
from django_htmx.middleware import HtmxDetails

from console.accounts import mfa, sessions
from console.accounts.guard import guard, named
from console.accounts.roles import May
from console.audit import log
from console.audit.actors import Actor
from console.audit.events import Event
from console.web import drafts, errors
from console.web.visitor import actor_of, memberships_of
from memory.errors import Problem

View = Callable[..., HttpResponseBase]


def page(
    permission: May | None,
    name: str,
    label: str,
    *,
    methods: Sequence[str] = ("GET",),
    sensitive: bool = False,
) -> Callable[[View], View]:
    """Make a page of `view(request, actor, **url_kwargs)`. With no permission, any role may open it.

    `name` and `label` are as for `guard.named`. A `sensitive` page needs a recent sign-in.
    """
    named(name, label)

    def decorate(view: View) -> View:
        def respond(request: HttpRequest, **url_kwargs: Any) -> HttpResponseBase:
            if not request.user.is_authenticated:
                return _to_sign_in(request)
            actor = actor_of(request)
            if actor is None:
                return errors.no_workspace(request)
            needs_mfa = any(each.workspace.require_mfa for each in memberships_of(request))
            if needs_mfa and not mfa.enrolled(actor.staff_id) and not sessions.must_change_password(request):
                return _to_enrol(request)
            if request.method not in methods:
                return errors.wrong_method(request, methods)
            with timezone.override(actor.workspace.time_zone):
                try:
                    if permission:
                        # The view stays outside, so that each action logs its own refusals by name.
                        with guard(actor, permission, name):
                            pass
                    if sensitive and not sessions.is_recent(request):
                        return _to_confirm(request, actor, name, methods)
                    with drafts.filled_in(request, actor):
                        response = view(request, actor, **url_kwargs)
                        return response.render() if isinstance(response, SimpleTemplateResponse) else response
                except Problem as problem:
                    return errors.explain(request, problem)

        @wraps(view)
        def framed(request: HttpRequest, **url_kwargs: Any) -> HttpResponseBase:
            response = respond(request, **url_kwargs)
            response["Cache-Control"] = "no-store"
            patch_vary_headers(response, ["HX-Request"])
            return response

        vars(framed).update(permission=permission, methods=tuple(methods))
        return framed

    return decorate


def _to_confirm(request: HttpRequest, actor: Actor, name: str, methods: Sequence[str]) -> HttpResponseBase:
    """A late POST is never replayed. Its form comes back filled in, so that the page is seen again."""
    if request.method == "POST":
        log.record(actor, Event.REFUSED, action=name, reason="old_sign_in")
        drafts.keep(request, actor)
        messages.warning(request, "Nothing was done yet. Confirm that it is you, and your form comes back.")
    back = request.get_full_path() if "GET" in methods else "/"
    return redirect_to_login(back, "account_reauthenticate")


def wants_fragment(request: HttpRequest) -> bool:
    """Whether htmx asked for part of a page. On Back it asks for a whole one."""
    htmx = HtmxDetails(request)
    return bool(htmx) and not htmx.history_restore_request


def send_to(request: HttpRequest, url: str) -> HttpResponse:
    """A redirect of the whole page, even when htmx asked for part of one."""
    return HttpResponseClientRedirect(url) if wants_fragment(request) else HttpResponseRedirect(url)


def _to_enrol(request: HttpRequest) -> HttpResponseBase:
    messages.info(request, "Your workspace requires two-factor authentication. Set it up to carry on.")
    return send_to(request, reverse("mfa_activate_totp"))


def _to_sign_in(request: HttpRequest) -> HttpResponseBase:
    if htmx := HtmxDetails(request):
        return HttpResponseClientRedirect(redirect_to_login(htmx.current_url_abs_path or "/").url)
    # The browser comes back with a GET, which an address made for a POST may not answer.
    return redirect_to_login(request.get_full_path() if request.method == "GET" else "/")


def local_path(target: str) -> str:
    """The target, if it is a page of this console, and otherwise nothing."""
    local = target.startswith("/") and url_has_allowed_host_and_scheme(target, allowed_hosts=None)
    return target if local and target.isprintable() else ""
