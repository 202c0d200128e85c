"""The console's WSGI application with one more route: a bare view that makes one query."""

from django.http import HttpResponse
from django.urls import path

from console.wsgi import application

assert application  # Importing it sets Django up, which the next two imports need.

from console.urls import urlpatterns  # noqa: E402
from memory.models import MemoryFile  # noqa: E402


def bare(request, pk):
    return HttpResponse(bytes(MemoryFile.objects.get(pk=pk).content), content_type="text/plain")


urlpatterns.insert(0, path("bare/<int:pk>", bare))
