"""Withdrawing other people's packages that name someone who has just been erased."""

from console.audit.actors import Actor
from console.desk.models import ErasureRequest, Package, State
from console.desk.packages import owed, storage
from console.desk.requests import access_flow, workflow
from console.erasure.targets import Target
from console.storage import StorageError
from memory.search import encodings
from memory.search.matcher import Matcher
from memory.search.terms import Terms

_OWN_PAGES = ("cover-sheet.html", "your-data.html")


def withdraw(erased: ErasureRequest, target: Target) -> None:
    """One that is still owed is built again, for a new approval. It reads them all, so no transaction may be open."""
    workspace = erased.workspace
    terms = Terms.of(target.subject(workspace), target.mentions)
    theirs, system = set(target.pseudonyms(workspace)), Actor.system(workspace)
    live = Package.objects.filter(request__workspace=workspace, state__in=storage.LIVE).defer("listed")
    for package in list(live.select_related("request")) if terms else ():
        if theirs.isdisjoint(package.subjects.split()) and _names_them(package, terms.mentions):
            request = package.request
            with workflow.locked(system, request):
                storage.discard(request.packages.filter(pk=package.pk), "stale")
                if request.state != State.OPEN and owed.is_owed(request):
                    access_flow.build_again(system, request)


def _names_them(package: Package, matcher: Matcher) -> bool:
    if package.state == Package.State.BUILDING:  # It may have been read before the erasure.
        return True
    try:
        with storage.unzipped(package) as archive:
            for name in archive.namelist():
                with archive.open(name) as file:
                    pieces = (
                        file if name == "conversations.jsonl" else [] if name in _OWN_PAGES else [file.read()]
                    )
                    if any(
                        matcher.may_find(each) and matcher.finds(encodings.decode(each)[0]) for each in pieces
                    ):
                        return True
    except (OSError, StorageError):
        return True
    return False
