"""Keeping what was typed into a form while the password is asked for again.

A draft only ever fills in the fields of a page that is fetched. No form is bound to it, so it cannot act.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest
from django.utils.datastructures import MultiValueDict
from django.utils.safestring import SafeString

from console.audit.actors import Actor
from console.web import carrying

_KEY = "draft"
# Credentials, and what an approver types or was shown: those must be given afresh.
_NEVER_KEPT = re.compile(r"password|secret|token|confirm|^(code|reference|digest|plan)$")
_shown: ContextVar[MultiValueDict[str, str] | None] = ContextVar("draft", default=None)


def keep(request: HttpRequest, actor: Actor) -> None:
    typed = {name: values for name, values in request.POST.lists() if not _NEVER_KEPT.search(name)}
    request.session[_KEY] = carrying.pack(actor, _KEY, address=request.get_full_path(), typed=typed)


@contextmanager
def filled_in(request: HttpRequest, actor: Actor) -> Iterator[None]:
    """Forms that are drawn inside show the draft for this address, once."""
    token = _shown.set(_take(request, actor))
    try:
        yield
    finally:
        _shown.reset(token)


def _take(request: HttpRequest, actor: Actor) -> MultiValueDict[str, str] | None:
    if _KEY not in request.session:
        return None
    draft = carrying.unpack(actor, _KEY, request.session[_KEY])
    if draft and draft["address"] != request.get_full_path():
        return None
    del request.session[_KEY]
    if not draft or request.method != "GET":
        return None
    messages.info(request, "Nothing has been done yet. Check this page, then press its button again.")
    return MultiValueDict(draft["typed"])


class DraftField(forms.BoundField):
    """Shows the draft's value in place of the initial one."""

    _drawing_initial = False

    def as_widget(
        self, widget: forms.Widget | None = None, attrs: Any = None, only_initial: bool = False
    ) -> SafeString:
        self._drawing_initial = only_initial
        try:
            return super().as_widget(widget, attrs, only_initial)
        finally:
            self._drawing_initial = False

    def value(self) -> Any:
        draft, widget = _shown.get(), self.field.widget
        if draft is None or self.form.is_bound or self.is_hidden or _NEVER_KEPT.search(self.html_name):
            return super().value()
        if self._drawing_initial:
            # An EditForm finds what was edited by comparing with this.
            return draft.get(self.html_initial_name, super().value())
        if widget.value_omitted_from_data(draft, MultiValueDict(), self.html_name):
            return super().value()
        return widget.value_from_datadict(draft, MultiValueDict(), self.html_name)
