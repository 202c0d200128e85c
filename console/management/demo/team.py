"""The demo's staff, and the steps of theirs that its stories share."""

from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any

from console.audit.actors import Actor, Via
from console.desk.letters import recording
from console.desk.models import ErasureRequest, Verification
from console.desk.requests import decisions, intake, running


@dataclass(frozen=True)
class Team:
    operator: Actor
    support: Actor
    officer: Actor

    def open(self, identifier: str, ticket: str, waited: int = 0, **more: Any) -> ErasureRequest:
        """Open a request that was received `waited` days ago."""
        received = self.support.workspace.today() - timedelta(days=waited)
        more.setdefault("verified", Verification.LOGIN)
        return intake.open_request(
            actor=self.support, ids=[identifier], ticket=ticket, received=received, **more
        )

    def approve(self, request: ErasureRequest) -> None:
        decisions.approve(actor=replace(self.officer, via=Via.WEB), request=request)

    def carry_out(self, request: ErasureRequest) -> None:
        self.approve(request)
        running.wait(request)

    def reply(self, request: ErasureRequest) -> None:
        recording.answered(actor=self.support, request=request)
