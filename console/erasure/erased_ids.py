"""Who has been erased, for noticing when their data is about to come back."""

from console.erasure.models import Erasure
from memory.models import Workspace

# Deleting one file, or by age, does not erase a person.
_SCOPES = ("person", "user", "session")


def erased(workspace: Workspace) -> dict[str, str]:
    """For the pseudonym of each erased ID, the reference of its latest erasure. One that is under way counts."""
    begun = Erasure.objects.filter(workspace=workspace).exclude(state=Erasure.State.PLANNED)
    rows = begun.exclude(subjects="").only("reference", "subjects", "context").order_by("pk")
    return {
        pseudonym: erasure.reference
        for erasure in rows.iterator()
        if erasure.scope in _SCOPES
        for pseudonym in erasure.subjects.split()
    }
