"""The names that the releases stored in their logs, or sent to their workers."""

from pathlib import Path

from django.template import engines
from django.urls import get_resolver
from django.utils.module_loading import autodiscover_modules

from console.accounts.guard import LABELS
from console.celery import app


def test_each_action_still_has_its_label_and_each_task_its_worker(settings):
    assert get_resolver().url_patterns
    engines["django"].from_string("{% load entries %}")
    autodiscover_modules("tasks")
    released = [
        name for path in Path(__file__).parent.glob("*/names.txt") for name in path.read_text().split()
    ]
    scheduled = [entry["task"] for entry in settings.CELERY_BEAT_SCHEDULE.values()]
    assert {*released, *scheduled} - {*LABELS, *app.tasks} == set()
