"""The shell's side of access requests."""

from pathlib import Path
from typing import Any

from console.audit.actors import Actor
from console.desk.models import ErasureRequest, Package
from console.desk.packages import contents, cover, handling
from console.erasure.models import Outcome
from console.management import terminal


def collect(actor: Actor, request: ErasureRequest, output: Path, basis: str, fresh: bool) -> terminal.Answer:
    """A new basis or a fresh build makes a new file, so the download that follows is refused until it is approved."""
    with terminal.writing(output) as stream:
        if basis and basis != request.basis:
            handling.record_basis(actor=actor, request=request, basis=basis)
        if fresh:
            handling.build(actor=actor, request=request)
        package, chunks = handling.download(actor=actor, request=request)
        stream.writelines(chunks)
    handling.note_collected(actor=actor, package=package)
    data = {
        "reference": request.reference,
        "output": str(output),
        "size": package.size,
        "sources": contents.by_source(request),
        "left_out": package.left_out,
        "not_set": package.not_set,
    }
    return terminal.Answer(
        data, f"Wrote the package to {output}.", *_lines(package), incomplete=package.partial
    )


def read(actor: Actor, request: ErasureRequest, output: Path) -> terminal.Answer:
    with terminal.writing(output) as stream:
        stream.writelines(handling.read(actor=actor, request=request))
    return terminal.Answer(
        {"reference": request.reference, "output": str(output)},
        f"Wrote the readable copy to {output}. It is for your review alone: delete it afterwards.",
    )


def show(request: ErasureRequest) -> terminal.Answer:
    lines = [f"{request.reference}: {request.get_state_display().lower()}, due {request.due}."]
    if request.outcome:
        lines.append(f"Outcome: {request.outcome}.")
    package = contents.current(request)
    failed = bool(package and package.error and not request.closed)
    return terminal.Answer(
        request.summary() | {"sources": contents.by_source(request), "package": summary(request)},
        *lines,
        *status_lines(request),
        incomplete=request.outcome == Outcome.PARTIAL or failed,
    )


def summary(request: ErasureRequest) -> dict[str, Any] | None:
    if not (package := contents.current(request)):
        return None
    return {
        "state": package.state,
        "counts": contents.counts(package),
        "left_out": package.left_out,
        "not_set": package.not_set,
        "approved_by": package.approved_by or None,
        "collected_at": package.collected_at,
    }


def status_lines(request: ErasureRequest) -> list[Any]:
    """What the package holds, and the command that takes it further."""
    package, ref = contents.current(request), request.reference
    if package and package.state == Package.State.BUILDING:
        return [f"A running server builds the package. With none, use `expunge request show {ref} --wait`."]
    lines = _lines(package) if package else []
    if contents.awaits_approval(request) and package and package.available:
        lines.append(
            f"The package awaits approval. An officer can read it with `expunge request read {ref} --output FILE`."
        )
    elif contents.awaits_approval(request):
        lines.append(f"There is no up-to-date package. Build one with `expunge request retry {ref}`.")
    elif package and package.available and package.approved_by and not package.collected_at:
        lines.append(f"Download it with `expunge request package {ref} --output FILE`.")
    return lines


def _lines(package: Package) -> list[Any]:
    rows = [
        (each["name"], each["files"], each["conversations"], each.get("records", 0))
        for each in package.sources
    ]
    return [
        package.error,
        terminal.table(["Source", "Files", "Conversations", "Records"], rows) if rows else "",
        *(f"Not complete. {each['name']}: {note}" for each in package.sources for note in each["notes"]),
        *(f"{why}: {count:,}." for why, count in contents.reasons(package.left_out)),
        _not_set(package),
    ]


def _not_set(package: Package) -> str:
    if not package.not_set:
        return ""
    return (
        f"Warning: its cover sheet says “not set” for: {'; '.join(cover.in_words(package.not_set)).lower()}. "
        "`expunge workspace set` and `expunge retention set` fill these in for the next build."
    )
