"""Results become coded findings. This is the one place that reads the sentences of release 1.0."""

import re

from django.db import migrations, models

BUILTIN = "our assistants’ memory store"
STAYS = {
    "": "",
    "Struck out as someone else’s": "struck",
    "A legal hold": "held",
    "This source has no way to delete it": "unsupported",
}
KINDS = {
    "file": "files",
    "conversation": "conversations",
    "mention": "mentions",
    "derived record": "derived",
    "member record": "identity",
}
COUNTED = {
    "Left because staff found them to be about someone else": "struck",
    "Kept under a legal hold": "held",
    "Cannot be deleted from here": "undeletable",
    "Outside the approved plan, and left for a new approval": "unapproved",
    "Still there after the delete": "still_there",
}
WHOLE = {
    "Other people’s data was searched for": "searched",
    "This source cannot be searched": "not_searched",
    "Its answer could not be understood": "unconfirmed",
}
# These keep their words, and are about the kinds that follow the code.
WORDED = {
    "Introspection’s delete is soft": ("soft_delete", "files"),
    "Introspection cannot delete": ("remark", "conversations"),
    "Introspection keeps the member’s": ("uncheckable", "identity"),
    "Notes in a live session’s sandbox": ("uncheckable", "files", "conversations"),
    "Its planner statistics may still show": ("uncheckable", ""),
    **dict.fromkeys(
        [
            "Its planner statistics were",
            "Its SQLite files were",
            "Its history file was",
            "Its search indexes were",
        ],
        ("scrubbed", ""),
    ),
    **dict.fromkeys(
        [
            "Unattributed threads",
            "Namespaces that do not fit",
            "Sessions that do not fit",
            "Deleted memories’",
        ],
        ("remark", ""),
    ),
}


def findings(note, row):
    start, _, rest = note.partition(": ")
    if start in COUNTED:
        amounts = re.findall(rf"(\d[\d,]*) ({'|'.join(KINDS)})", rest)
        return [
            {"code": COUNTED[start], "kind": KINDS[noun], "count": int(count.replace(",", ""))}
            for count, noun in amounts
        ]
    if found := re.fullmatch(r"Hold (\S+): (.*)\.", note):
        return [{"code": "hold", "hold": found[1], "detail": found[2]}]
    if found := re.match(r"Attested (by .*), in task (\S+):", note):
        return [{"code": "attested", "name": found[2], "detail": found[1]}]
    for words, code in WHOLE.items():
        if note.startswith(words):
            return [{"code": code}]
    for words, (code, *kinds) in WORDED.items():
        if note.startswith(words):
            return [{"code": code, "detail": note} | ({"kind": kind} if kind else {}) for kind in kinds]
    if row.result == "verified":
        return [{"code": "remark", "detail": note}]
    return [{"code": "out_of_reach" if row.kinds else "fault", "detail": note}]


def code_the_notes(apps, _):
    for row in apps.get_model("erasure", "SourceResult").objects.iterator():
        row.stored_findings = [finding for note in row.stored_findings for finding in findings(note, row)]
        row.save(update_fields=["stored_findings"])
    partial = apps.get_model("erasure", "Erasure").objects.filter(state="done", outcome="partial")
    partial.exclude(results__result__in=["retained", "unsupported", "failed", ""]).update(on_word=True)
    apps.get_model("erasure", "SourceResult").objects.filter(name="builtin").update(label=BUILTIN)


def code_the_plans(apps, _):
    for erasure in apps.get_model("erasure", "Erasure").objects.filter(plan__isnull=False).iterator(20):
        plan, found = erasure.plan, {}
        for source, doubts in plan.pop("doubts").items():
            found[source] = [{"code": "out_of_reach", "detail": doubt} for doubt in doubts]
        for source, _, remark in (each.partition(": ") for each in plan.pop("remarks")):
            found.setdefault(source, []).append({"code": "remark", "detail": remark})
        plan["findings"], plan["made_at"] = found, erasure.created_at.isoformat()
        plan["lines"] = [[*line[:5], STAYS[line[5]], line[6]] for line in plan["lines"]]
        plan["hits"] = [[*hit[:-1], STAYS[hit[-1]]] for hit in plan["hits"]]
        erasure.save(update_fields=["plan"])


class Migration(migrations.Migration):
    dependencies = [("erasure", "0001_initial")]

    operations = [
        migrations.RenameField("sourceresult", "notes", "stored_findings"),
        migrations.AddField("sourceresult", "label", models.CharField(blank=True, max_length=100)),
        migrations.AddField("erasure", "stored_findings", models.JSONField(default=list)),
        migrations.AddField("erasure", "on_word", models.BooleanField(default=False)),
        migrations.RunPython(code_the_notes),
        migrations.RunPython(code_the_plans),
    ]
