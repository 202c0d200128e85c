"""The sentences in letters that depend on the law, or on how a source ended."""

import re

from console.desk.models import Extension, Refusal, Regime, RequestKind
from console.erasure.models import Ground, Hold, Result, SourceResult
from console.erasure.plans import in_words
from memory.sources.base import Kind

# Marks what only staff can supply.
BLANK = "[Complete before sending: {}.]"

ASKED: dict[str, str] = {
    RequestKind.ERASURE: "to erase your personal data",
    RequestKind.ACCESS: "for a copy of your personal data",
    RequestKind.BOTH: "for a copy of your personal data, and then to erase it",
}
DELAYS: dict[str, str] = {
    Extension.COMPLEX: "it is complex",
    Extension.NUMEROUS: "we have a number of requests from you to deal with",
}
REFUSALS: dict[str, str] = {
    Refusal.IDENTITY: "We could not confirm that the request came from the person whose data it concerns. "
    "If you can help us to confirm that, please ask again.",
    Refusal.UNFOUNDED: "We consider the request manifestly unfounded. " + BLANK.format("say why"),
    Refusal.EXCESSIVE: "We consider the request manifestly excessive. " + BLANK.format("say why"),
    Refusal.OUT_OF_SCOPE: "The law under which you asked does not apply to this request. "
    + BLANK.format("say why"),
    Refusal.OTHER: BLANK.format("give the reason"),
}
ROUTES: dict[str, str] = {
    Regime.GDPR: "You can complain to a data protection authority, in particular where you live or work "
    "(Article 77 of the GDPR). You can also seek a remedy in court (Article 79).",
    Regime.UK_GDPR: "You can complain to us, and to the UK’s data protection regulator, the ICO "
    "(ico.org.uk). You can also seek a remedy in court.",
    Regime.CCPA: "You can complain to the California Privacy Protection Agency (cppa.ca.gov) or the "
    "California Attorney General (oag.ca.gov). You can also take legal advice on any remedy in court.",
    Regime.LGPD: "You can petition Brazil’s data protection authority, the ANPD (gov.br/anpd), or a "
    "consumer protection body. You can also seek a remedy in court.",
}
_POINTS: dict[str, str] = dict(zip(Ground.values, "abcde", strict=True))
_TECHNICAL = "This is a technical limit, not a legal exception."
_THEIR_WORD = "was confirmed by those who run that system. We could not check that ourselves."
_MEANINGS = {
    Kind.FILES: "A file holds notes that an assistant keeps between conversations.",
    Kind.MENTIONS: "A mention is a passage about you in someone else’s data.",
    Kind.DERIVED: "A derived record is made from other data, such as an entry in a search index.",
    Kind.IDENTITY: "A member record lists your account identifiers.",
}
# How a read-back's notes begin. They are the only record of how much stayed for each cause.
_HELD = "Kept under a legal hold"
_BEYOND_US = "Cannot be deleted from here"
_VOUCHED = "Attested by "
_LEFT = {
    _BEYOND_US: f"We could not delete {{}}, as our tools have no way to. {_TECHNICAL}",
    "Outside the approved plan, and left for a new approval": "We found more data late in the work, and "
    "have not erased it: {}. No legal exception is claimed for it.",
    "Still there after the delete": f"We tried to delete {{}}, but that did not work. {_TECHNICAL}",
}


def exception(ground: str, regime: str, *, erasing: bool = True) -> str:
    """The grounds are those of Article 17(3), so no article is cited under another law or right."""
    name = Ground(ground).label.lower()
    if erasing and regime in (Regime.GDPR, Regime.UK_GDPR):
        return f"{name} (Article 17(3)({_POINTS[ground]}) of the {Regime(regime).label})"
    return name


def glossary(rows: list[SourceResult]) -> str:
    """What the counts call things that the person has never seen."""
    counted = {kind for row in rows for kind, total in (*row.counts.items(), *row.remaining.items()) if total}
    return " ".join(meaning for kind, meaning in _MEANINGS.items() if kind in counted)


def about_source(row: SourceResult, regime: str) -> str:
    """What went, what remains and why. Notes are never copied: they are written for staff."""
    amounts = {start: rest.rstrip(".") for start, _, rest in (note.partition(": ") for note in row.notes)}
    erased = in_words(row.counts)
    if row.result == Result.VERIFIED:
        return f"We erased {erased}, checked again and found nothing left." if erased else "We found nothing."
    # Closing a manual task adds a note, and leaves those of the read-back as they were.
    vouched = any(note.startswith(_VOUCHED) for note in row.notes)
    attested = not vouched and Result.ATTESTED in (row.result, *row.kinds.values())
    said = [f"We {'asked for the deletion of' if attested else 'erased'} {erased}."] if erased else []
    if _HELD in amounts:
        said.append(f"We are keeping {amounts[_HELD]} under a legal hold. {_grounds(row, regime)}")
    if vouched:
        gone = amounts.pop(_BEYOND_US, "what we could not reach")
        said.append(f"The deletion of {gone} {_THEIR_WORD}")
    said += [sentence.format(amounts[start]) for start, sentence in _LEFT.items() if start in amounts]
    if attested and not row.remaining:
        said.append(f"Deletion {_THEIR_WORD}")
    elif attested:
        said.append("We could not check for ourselves that anything else there is gone.")
    if row.result in (Result.FAILED, Result.UNSUPPORTED) and not amounts.keys() & _LEFT.keys():
        said.append(f"We could not finish checking or erasing here, so data may remain. {_TECHNICAL}")
    return " ".join(said)


def _grounds(row: SourceResult, regime: str) -> str:
    named = re.findall(r"^Hold (\S+):", "\n".join(row.notes), re.MULTILINE)
    holds = Hold.objects.filter(reference__in=named, source__in=["", row.name])
    cited = sorted({exception(hold.ground, regime) for hold in holds})
    if not cited:  # The hold is on someone else's data, which mentions this person.
        return BLANK.format("name the legal exception")
    return f"The legal exception that we rely on is {'; and '.join(cited)}."
