"""The shell's side of access requests."""

from pathlib import Path
from typing import Any

from console.audit.actors import Actor
from console.desk.models import ErasureRequest, Package, State
from console.desk.packages import access, contents, handling
from console.erasure.models import Outcome
from console.management import shell


def collect(actor: Actor, request: ErasureRequest, output: Path, basis: str, fresh: bool) -> shell.Answer:
    with shell.writing(output) as stream:
        if basis and basis != request.basis:
            handling.record_basis(actor=actor, request=request, basis=basis)
        handling.ensure(actor=actor, request=request, fresh=fresh)
        package, chunks = handling.download(actor=actor, request=request)
        stream.writelines(chunks)
    handling.note_collected(actor=actor, package=package)
    data = {
        "reference": request.reference,
        "output": str(output),
        "size": package.size,
        "sources": access.sources(request),
        "left_out": package.left_out,
    }
    return shell.Answer(data, f"Wrote the package to {output}.", *_lines(package), incomplete=package.partial)


def show(request: ErasureRequest) -> shell.Answer:
    lines: list[Any] = [f"{request.reference}: {request.get_state_display().lower()}, due {request.due}."]
    if request.state == State.RUNNING:
        lines.append("A running server builds the package. With none, use `expunge request show REF --wait`.")
    if request.outcome:
        lines.append(f"Outcome: {request.outcome}.")
    if package := request.packages.last():
        lines += _lines(package)
        if package.available and not package.collected_at:
            lines.append(f"Download it with `expunge request package {request.reference} --output FILE`.")
    unfinished = request.outcome == Outcome.PARTIAL or request.state == State.NEEDS_ATTENTION
    return shell.Answer(
        request.summary() | {"sources": access.sources(request)}, *lines, incomplete=unfinished
    )


def _lines(package: Package) -> list[Any]:
    rows = [
        (each["name"], each["files"], each["conversations"], each.get("records", 0))
        for each in package.sources
    ]
    return [
        package.error,
        shell.table(["Source", "Files", "Conversations", "Records"], rows) if rows else "",
        *(f"Not complete. {each['name']}: {note}" for each in package.sources for note in each["notes"]),
        *(f"{why}: {count:,}." for why, count in contents.reasons(package.left_out)),
    ]
