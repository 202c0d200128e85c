"""A sent letter without what staff typed into its gaps, which could name the person."""

from typing import Any

from console.desk.letters import writing
from console.desk.letters.writing import Letter, LetterKind
from console.desk.models import SentLetter

WITHHELD = "[A paragraph is left out here, because staff may have typed part of it.]"


def without(sent: SentLetter) -> dict[str, Any] | None:
    """Returns its parts, or None once they are deleted. Only a letter that Expunge mailed has filled gaps."""
    if not (sent.parts and sent.by_mail):
        return sent.parts
    request, kind = sent.request, LetterKind(sent.kind)
    as_sent = Letter(kind, **sent.parts, cautions=[], language=sent.language)
    if request.mail.filter(digest=writing.digest(request, as_sent)).exists():  # It went as it was composed.
        return sent.parts
    # Nothing records where the gaps were, so only paragraphs that Expunge would write itself are kept.
    known = kind in (LetterKind.ACKNOWLEDGEMENT, *writing.offered(request))
    own = writing.compose(request, kind, sent.language).paragraphs if known else []
    return sent.parts | {"paragraphs": [each if each in own else WITHHELD for each in as_sent.paragraphs]}
