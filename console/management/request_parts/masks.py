"""The `request` sub-commands that mask other people's data in an access package."""

from typing import Annotated, Any

import typer

from console.audit.actors import Actor
from console.desk.models import ErasureRequest
from console.desk.packages import building, mask_handling, masks
from console.desk.packages.excerpts import MaskEffect
from console.desk.packages.texts import PackageTexts
from console.desk.requests import planning
from console.management import shell, terminal
from console.management.request_parts import on_request, packages


class MaskCommands(shell.Base):
    @on_request()
    def mask(
        self,
        actor: Actor,
        request: ErasureRequest,
        texts: Annotated[
            list[str] | None, typer.Argument(metavar="[TEXT]...", help="A name or passage.")
        ] = None,
        confirm: terminal.Confirm = False,
    ) -> terminal.Answer:
        """Hide names or passages everywhere in the package. With none, list its masks and suggest others."""
        if not texts and not confirm:
            return _suggestions(actor, request)
        found = mask_handling.preview(actor=actor, request=request, wanted=texts or ())
        data = {
            "reference": request.reference,
            "preview": list(map(_effect, found.effects)),
            "saved": confirm,
        }
        lines = [
            *(line for effect in found.effects for line in _effect_lines(effect)),
            *_gap_lines(found.texts),
        ]
        if confirm:
            mask_handling.mask(actor=actor, request=request, wanted=texts or ())
            lines += ["Masked everywhere in the package.", *_rebuilt(actor, request)]
        else:
            lines.append("Nothing has changed. To mask, add --confirm.")
        return terminal.Answer(data | _masks_and_gaps(request, found.texts), *lines)

    @on_request()
    def unmask(
        self,
        actor: Actor,
        request: ErasureRequest,
        texts: Annotated[list[str], typer.Argument(metavar="TEXT...", help="As `mask` lists them.")],
    ) -> terminal.Answer:
        """Take masks off the package."""
        mask_handling.unmask(actor=actor, request=request, texts=texts)
        data = {"reference": request.reference, "masks": [each._asdict() for each in masks.stored(request)]}
        return terminal.Answer(
            data, f"Taken off. Masks left: {len(data['masks'])}.", *_rebuilt(actor, request)
        )


def _suggestions(actor: Actor, request: ErasureRequest) -> terminal.Answer:
    found = mask_handling.suggest(actor=actor, request=request)
    rows, cells = [], []
    for each, mask in found.shown:
        rows.append(mask._asdict() | {"kind": each.what.value, "items": len(each.items)})
        cells.append((each.text, each.what.label, ", ".join(mask.details), len(each.items)))
    masked = [(each.text, ", ".join(each.details)) for each in masks.stored(request)]
    return terminal.Answer(
        {"reference": request.reference, "suggestions": rows, "not_shown": found.more}
        | _masks_and_gaps(request, found.texts),
        terminal.table(["Masked", "With"], masked) if masked else "Nothing is masked.",
        terminal.table(["Suggested", "Kind", "With", "Items"], cells) if cells else "Nothing is suggested.",
        f"Not shown: {found.more:,}." if found.more else "",
        "A name that stands only in prose is not suggested, so read the items too.",
        *_gap_lines(found.texts),
    )


def _effect(effect: MaskEffect) -> dict[str, Any]:
    return effect.mask._asdict() | {
        "places": effect.places,
        "items": len(effect.items),
        "own": effect.own,
        "alone": effect.alone,
        "excerpts": [
            {"item": each.where.entry.item.name, "before": each.before, "after": each.after, "own": each.own}
            for each in effect.excerpts
        ],
    }


def _effect_lines(effect: MaskEffect) -> list[str]:
    lines = [f"“{effect.mask.text}”. Places: {effect.places:,}. Items: {len(effect.items):,}."]
    if effect.mask.details:
        lines.append(f"Masked with it, from their record: {', '.join(effect.mask.details)}.")
    if effect.own:
        lines.append(f"Warning: it also hides the requester’s own name or details. Places: {effect.own:,}.")
    lines += [f"“{part}” also stands alone, and stays. Places: {n:,}." for part, n in effect.alone.items()]
    for each in effect.excerpts:
        whose = " (the requester’s own)" if each.own else ""
        lines.append(f"  {each.where.entry.item.name}{whose}\n  - {each.before}\n  + {each.after}")
    return lines


def _masks_and_gaps(request: ErasureRequest, texts: PackageTexts) -> dict[str, Any]:
    return {
        "masks": [each._asdict() for each in masks.stored(request)],
        "unread_sources": sorted(texts.unread),
        "binary_files": sorted(texts.binary),
    }


def _gap_lines(texts: PackageTexts) -> list[str]:
    return [
        *(f"Not searched in full: {name}." for name in sorted(texts.unread)),
        *(f"{name} is not text, so a mask may miss what it holds." for name in sorted(texts.binary)),
    ]


def _rebuilt(actor: Actor, request: ErasureRequest) -> list[Any]:
    if planning.runs_here(actor):
        building.wait(request)
    return packages.status_lines(request)
