"""From the command to the plan."""

import pytest

from console.desk.models import ErasureRequest
from console.desk.requests import decisions
from tests.support import remember

TERMS = ["Inès Valdrón-Peña", "ines.vp@example.org", "+44 7700 900812"]
MENTIONS = [
    "Ines Valdron-Pena moved",
    "Guest: Valdrón-Peña, Inès",
    "Inès Lucía Valdrón–Peña signed",
    "See people/ines-valdron-pena.md",
    '{"first_name": "Inès", "last_name": "Valdrón-Peña"}',
    "Joined as Ines.VP+news@example.org",
    "Text 07700 900812",
]
POSSIBLE = ["Signed by I. Valdrón-Peña", "Ms Valdrón-Peña rang"]
NEITHER = ["- Invite Inès\n- Valdrón-Peña Ltd sent a quote", "Parcel 1077009008123", "Inès Valdrón-Peñalver"]


@pytest.mark.parametrize("where", ["store", "folder"])
def test_each_form_reaches_the_plan_as_what_it_is(expunge, workspace, officer, tmp_path, where):
    texts = {f"{number}.md": text for number, text in enumerate([*MENTIONS, *POSSIBLE, *NEITHER])}
    folder = tmp_path / "memory" / "production" / "user:bob"
    folder.mkdir(parents=True)
    for name, text in texts.items():
        content = f"Likes tea\n\n{text}\n\nPlays the oboe\n"
        if where == "store":
            remember(workspace, "user:bob", name, content)
        else:
            (folder / name).write_text(content, encoding="utf-8")
    expunge("source", "add", "disk", "--kind", "folder", "--set", f"path={tmp_path / 'memory'}")
    expunge("request", "open", "user:ines", "--verified", "login", *(f"--mention={term}" for term in TERMS))
    plan = decisions.review(actor=officer, request=ErasureRequest.objects.get()).draft.plan
    assert {texts[hit.name] for hit in plan.hits} == set(MENTIONS)
    assert {texts[match.name] for match in plan.matches} == set(POSSIBLE)
