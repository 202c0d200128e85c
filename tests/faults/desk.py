"""The staff of the fault run. They open each request from an address, and take it up again when a fault stops it."""

import time
from dataclasses import replace
from uuid import NAMESPACE_URL, uuid5

from django.db import InterfaceError, OperationalError, connection, transaction

from console.accounts import access
from console.audit.actors import Via
from console.audit.events import Event
from console.audit.models import Entry
from console.desk.models import ErasureRequest, Planning, State
from console.desk.requests import decisions, intake, planning
from memory.errors import Problem
from memory.sources.support import kept_connections

MOST_RETRIES = 10


class Desk:
    def __init__(self, workspace, figures):
        # From a page, so that the workers make the plans, and the faults strike those too.
        self.support, self.officer = (
            replace(access.in_shell(workspace, name), via=Via.WEB) for name in ("sam", "olga")
        )
        self.figures = figures
        planning.PATIENCE[Via.WEB] = 0  # A page shows progress, and nobody sits waiting for it.

    @kept_connections.for_a_job()
    def step(self, waiting):
        """Do what each one's request waits for. Returns those whose requests are not completed."""
        try:
            rows = ErasureRequest.objects.filter(reference__in=[person.reference for person in waiting])
            states = dict(rows.values_list("reference", "state"))
            busy = Planning.objects.exclude(finished_at__isnull=False, then="")
            planned = set(busy.values_list("request__reference", flat=True))
            waiting = [person for person in waiting if states.get(person.reference) != State.COMPLETED]
            for person in waiting:
                if not person.reference:
                    self.open(person)
                elif states[person.reference] != State.RUNNING and person.reference not in planned:
                    self.take_up(person)
        except (OperationalError, InterfaceError):
            connection.close()
            self.figures["actions cut off"] += 1
        return waiting

    def approve_in_shell(self, person):
        """Which plans in this process. Returns the seconds that the approval took."""
        support, officer = (replace(each, via=Via.SHELL) for each in (self.support, self.officer))
        request = intake.open_request(actor=support, ids=[person.address], verified="email")
        person.reference, began = request.reference, time.monotonic()
        decisions.approve(actor=officer, request=request)
        return round(time.monotonic() - began, 1)

    def open(self, person):
        """The same form may be sent twice, since nobody knows whether one that was cut off went through."""
        with transaction.atomic():
            once = uuid5(NAMESPACE_URL, person.address)
            request = intake.open_request(actor=self.support, ids=[person.address], once=once)
            if not request.verified_at:
                intake.confirm_identity(actor=self.support, request=request, method="email")
                self._submit(request)
        person.reference = request.reference

    def take_up(self, person):
        request = ErasureRequest.objects.get(reference=person.reference)
        try:
            if request.state == State.OPEN:
                self._submit(request)
                self.figures["plans made again"] += 1
            elif request.state == State.AWAITING_APPROVAL:
                decisions.approve(actor=self.officer, request=request)
            elif request.state == State.NEEDS_ATTENTION:
                notes = [row.notes for row in request.erasure.results.all()]
                stalls = Entry.objects.filter(workspace=request.workspace, reference=request.reference)
                person.retries = stalls.filter(event=Event.NEEDS_ATTENTION).count()
                assert person.retries < MOST_RETRIES, f"{person} stalls again and again: {notes}"
                decisions.retry(actor=self.officer, request=request)
        except planning.StillPlanning:
            pass
        except Problem as problem:
            if problem.code not in ("plan_changed", "planning_failed"):
                raise
            self._submit(request)
            self.figures["plans made again"] += 1

    def _submit(self, request):
        planning.leave_to_worker(self.support, request, Planning.Then.SUBMIT_IF_IDENTIFIED)
