"""For rows of requests, which have no view of their own to work this out."""

from django import template

from console.desk.clock import Clock
from console.desk.models import ErasureRequest

register = template.Library()


@register.filter
def clock_of(case: ErasureRequest) -> Clock:
    return Clock(case)
