"""What staff do with masks: see suggestions, preview, save and undo."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from console.audit.actors import Actor
from console.audit.events import Event
from console.desk.models import ErasureRequest
from console.desk.packages import contents, handling, masks
from console.desk.packages.excerpts import MaskEffect
from console.desk.packages.masks import Mask
from console.desk.packages.people_named import NamedDetail, People
from console.desk.packages.texts import PackageText, PackageTexts
from console.desk.requests import actions, queries, requester, workflow
from console.desk.requests.workflow import changes, performs
from memory.errors import Invalid

MAX_SUGGESTED = 50


@dataclass(frozen=True)
class Suggestions:
    shown: list[tuple[NamedDetail, Mask]]
    more: int  # They come up as others are masked.
    texts: PackageTexts


@dataclass(frozen=True)
class MaskPreview:
    effects: list[MaskEffect]
    texts: PackageTexts


@performs(actions.EDIT_PACKAGE, "mask_handling.suggest")
def suggest(*, actor: Actor, request: ErasureRequest) -> Suggestions:
    """Other people's names, addresses and telephone numbers that the package would hold."""
    texts, people = _read(actor, request)
    others = people.others(masks.stored(request))
    shown = others[:MAX_SUGGESTED]
    _record_reading(actor, request, (each.first for each in shown))
    return Suggestions([(each, people.mask(each.text)) for each in shown], len(others) - len(shown), texts)


@performs(actions.EDIT_PACKAGE, "mask_handling.preview")
def preview(*, actor: Actor, request: ErasureRequest, wanted: Iterable[str]) -> MaskPreview:
    """What each of these would hide. Nothing changes."""
    checked = masks.checked(wanted)
    texts, people = _read(actor, request)
    effects = [
        MaskEffect(
            people.mask(text), [word for word in text.split() if len(word) > 2 and people.is_name(text)]
        )
        for text in checked
    ]
    for text in texts:
        own = people.own.edits(text.text, transcript=text.transcript)
        for effect in effects:
            effect.add(text, own)
    _record_reading(actor, request, (each.where for effect in effects for each in effect.excerpts))
    return MaskPreview(effects, texts)


@performs(actions.EDIT_PACKAGE, "mask_handling.mask")
def mask(*, actor: Actor, request: ErasureRequest, wanted: Iterable[str]) -> None:
    """Hide these everywhere in the package. The sources are not changed."""
    checked = masks.checked(wanted)
    people = _read(actor, request)[1]
    new = [people.mask(text) for text in checked]
    with workflow.locked(actor, request, actions.EDIT_PACKAGE):
        kept = {each.text.casefold(): each for each in masks.stored(request)}
        for text, details in new:  # A source that is down now must not cost a detail that was found before.
            earlier = kept.get(text.casefold(), Mask(text)).details
            kept[text.casefold()] = Mask(text, tuple(sorted({*details, *earlier})))
        masks.check_number(len(kept))
        _save(actor, request, kept.values())


@changes(actions.EDIT_PACKAGE, "mask_handling.unmask")
def unmask(*, actor: Actor, request: ErasureRequest, texts: Collection[str]) -> None:
    going = {masks.tidy(text).casefold() for text in texts}
    stored = masks.stored(request)
    if not going or not going <= {each.text.casefold() for each in stored}:
        raise Invalid("That is not one of this package’s masks.")
    _save(actor, request, [each for each in stored if each.text.casefold() not in going])


def _save(actor: Actor, request: ErasureRequest, kept: Iterable[Mask]) -> None:
    request.masks = [[text, list(details)] for text, details in kept] or None
    handling.save_choices(actor, request)


def _read(actor: Actor, request: ErasureRequest) -> tuple[PackageTexts, People]:
    requester.follow_links(request)
    person = contents.subject(request)
    queries.requester(actor=actor, request=request)
    workflow.record(actor, request, Event.PACKAGE_SEARCHED)
    texts = PackageTexts(request, contents.survey(request, person))
    return texts, People(texts, person, request.mentions or ())


def _record_reading(actor: Actor, request: ErasureRequest, shown: Iterable[PackageText]) -> None:
    for ref, text in {each.entry.ref: each for each in shown}.items():
        event = Event.CONVERSATION_PREVIEWED if text.transcript else Event.FILE_PREVIEWED
        workflow.record(actor, request, event, source=text.source, item=ref)
