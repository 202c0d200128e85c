"""The admin's pages for API keys."""

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils.html import format_html

from console.accounts import keys
from console.accounts.roles import SCOPES, May
from console.audit.actors import Actor
from console.web.forms import EXACT, done, errors_on, explained, form_page, posted
from console.web.frame import page

BACK = ("All keys", "key-list")
_ALLOWS = {
    "store": "Reads and writes anyone’s memory and conversations in this workspace. An agent needs this.",
    "erase": "Deletes from Expunge’s own store with no second person. A legal hold still stops it.",
    "requests": "Opens and follows requests, as a help desk would. It can never approve one.",
    "audit": "Reads the audit log.",
    "assistant": "Lets an AI assistant count someone’s data, open requests for staff to confirm, and save the "
    "copies that an officer approves. Choose it alone.",
}
# A first call for each scope. The one that deletes is shown only to a key that can do nothing else.
_FIRST_CALLS = {
    "store": ("", "/v1/users/USER_ID/memory"),
    "requests": ("", "/v1/requests"),
    "audit": ("", "/v1/audit"),
    "assistant": ("", "/v1/assistant/requests"),
    "erase": ("-X DELETE ", "/v1/users/USER_ID/memory"),
}


class AddForm(forms.Form):
    name = forms.CharField(
        help_text="Name it for the program that will use it, such as shop-assistant. The audit log shows it.",
        widget=forms.TextInput(EXACT),
        error_messages={"required": "Enter a name."},
    )
    scopes = forms.MultipleChoiceField(
        label="What it may do",
        help_text="Choose only what the program needs. This cannot be changed later.",
        widget=forms.CheckboxSelectMultiple,
        choices=[(scope, explained(scope, _ALLOWS[scope])) for scope in SCOPES],
        error_messages=dict.fromkeys(
            ["required", "invalid_choice"], "Choose one or more things that it may do."
        ),
    )


@page(May.MANAGE, "page.keys.listing", "List API keys")
def listing(request: HttpRequest, actor: Actor) -> HttpResponse:
    return render(request, "keys/list.html", {"keys": keys.listed(actor=actor)})


@page(May.MANAGE, "page.keys.add", "Make an API key", methods=("GET", "POST"), sensitive=True)
def add(request: HttpRequest, actor: Actor) -> HttpResponse:
    form = AddForm(posted(request))
    if form.is_valid():
        with errors_on(form):
            return _show_once(request, keys.add(actor=actor, **form.cleaned_data), **form.cleaned_data)
    return form_page(
        request,
        form,
        back=BACK,
        title="Add a key",
        lede="The next page shows the key, once.",
        button="Add key",
    )


@page(May.MANAGE, "page.keys.revoke", "Revoke an API key", methods=("GET", "POST"))
def revoke(request: HttpRequest, actor: Actor, key_name: str) -> HttpResponse:
    key = get_object_or_404(keys.listed(actor=actor), name=key_name)
    if request.method == "POST":
        keys.revoke(actor=actor, name=key.name)
    elif not key.revoked:
        return form_page(
            request,
            None,
            back=BACK,
            title="Revoke a key",
            heading=format_html('Revoke <span class="mono">{}</span>?', key.name),
            text="Any program that uses this key is shut out at once, and this cannot be undone. What it stored "
            "stays. To replace a key without a gap, add the new one first.",
            button="Revoke the key",
        )
    return done(request, f"The key {key.name} is revoked.", "key-list")


def _show_once(request: HttpRequest, secret: str, *, name: str, scopes: list[str]) -> HttpResponse:
    """Answer the POST itself: a redirect would have to carry the key in a cookie or the session."""
    option, route = next(call for scope, call in _FIRST_CALLS.items() if scope in scopes)
    url = request.build_absolute_uri(route)
    example = f'curl {option}-H "Authorization: Bearer $EXPUNGE_KEY" \\\n  {url}'
    context = {"name": name, "scopes": scopes, "secret": secret, "example": example, "deletes": bool(option)}
    return render(request, "keys/made.html", context)
