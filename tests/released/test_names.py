"""The names that release 1.0 stored in its log, or sent to its workers."""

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
    released = (Path(__file__).parent / "1.0" / "names.txt").read_text().split()
    scheduled = [entry["task"] for entry in settings.CELERY_BEAT_SCHEDULE.values()]
    assert {*released, *scheduled} - {*LABELS, *app.tasks} == set()
