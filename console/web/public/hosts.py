"""Keeping the console off the public host."""

from django.conf import settings
from django.http import HttpRequest, HttpResponseBase
from django.http.request import split_domain_port

from console.config.logs import Handler


def middleware(get_response: Handler) -> Handler:
    def handle(request: HttpRequest) -> HttpResponseBase:
        if settings.PUBLIC_HOST and split_domain_port(request.get_host())[0] == settings.PUBLIC_HOST:
            vars(request)["urlconf"] = "console.web.public.urls"
        return get_response(request)

    return handle
