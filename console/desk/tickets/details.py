"""What a ticket says of itself: its kind, law and language, and whether it is solved."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from console.desk.tickets import kinds, language_names, law_names, values, words

_SOLVED = re.compile(
    words.any_of(
        r"""solved resolved closed done completed? cancell?ed deleted merged spam rejected declined won_t_do archived
        gelost geschlossen erledigt fertig abgeschlossen resolue? fermee? clos cloturee? terminee? resuelt[oa]
        cerrad[oa] finalizad[oa] listo hecho resolvid[oa] fechad[oa] concluid[oa] encerrad[oa] risolt[oa] chius[oa]
        completat[oa] fatto opgelost gesloten gereed afgerond"""
    ).join(("(?:auto )?", "(?: (?:complete|incomplete|skipped|resolved|support pipeline))?"))
)


class Details(NamedTuple):
    """Each is empty where the ticket says nothing."""

    kind: str = ""
    regime: str = ""
    language: str = ""
    unknown_regime: str = ""  # Its words for a law that is not one of ours.
    unknown_language: str = ""
    solved: bool = False
    unknown_place: str = ""  # Their country, if it leads to no law.


def read(cells: Mapping[str, Sequence[str]]) -> Details:
    """`cells` has the values of the fields and hints in `column_names`."""

    def of(name: str) -> list[str]:
        return [each for each in cells.get(name, ()) if not values.is_blank(each)]

    tags = [tag for cell in of("tags") for tag in words.tags(cell)]
    stated = [each for cell in of("kind") for each in re.split(r"[,;|]", cell)]
    subject = ". ".join(of("subject"))
    kind = kinds.read(stated=stated, labels=[*of("type"), *tags], subject=subject, text=". ".join(of("text")))
    texts = [*stated, *of("type"), *of("tags"), subject]
    regime, other_law = law_names.read(
        stated=of("regime"), texts=texts, countries=of("country"), states=of("state")
    )
    language, other_language = language_names.read(stated=of("language"), tags=tags)
    place = "" if regime or other_law else ", ".join(of("country"))
    solved = any(_SOLVED.fullmatch(words.plain(each)) for each in of("status"))
    return Details(kind, regime, language, other_law[:60], other_language[:60], solved, place[:60])
