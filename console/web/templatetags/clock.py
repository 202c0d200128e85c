"""For rows of requests, which have no view of their own to work this out."""

from django import template

from console.desk.models import ErasureRequest
from console.desk.requests.clock import Clock

register = template.Library()


@register.filter
def clock_of(case: ErasureRequest) -> Clock:
    return Clock(case)
