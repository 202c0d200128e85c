"""Amounts of data in the active language, such as “14 files and 3 conversations”."""

from collections.abc import Mapping

from django.utils.translation import ngettext_lazy

from console.desk import languages

# In the order in which they are listed.
_NOUNS = {
    "files": ngettext_lazy("%(count)s file", "%(count)s files", "number"),
    "memory files": ngettext_lazy("%(count)s memory file", "%(count)s memory files", "number"),
    "conversations": ngettext_lazy("%(count)s conversation", "%(count)s conversations", "number"),
    "records": ngettext_lazy("%(count)s record", "%(count)s records", "number"),
    "mentions": ngettext_lazy("%(count)s mention", "%(count)s mentions", "number"),
    "derived": ngettext_lazy("%(count)s derived record", "%(count)s derived records", "number"),
    "identity": ngettext_lazy(
        "%(count)s list of your account identifiers", "%(count)s lists of your account identifiers", "number"
    ),
    "matches": ngettext_lazy("%(count)s possible match", "%(count)s possible matches", "number"),
    "items": ngettext_lazy("%(count)s item", "%(count)s items", "number"),
    "places": ngettext_lazy("%(count)s place", "%(count)s places", "number"),
}


def of(kind: str, count: int) -> str:
    return _NOUNS[kind] % values(count)


def listed(counts: Mapping[str, int]) -> str:
    """Empty for nothing."""
    return languages.listed(of(kind, counts[kind]) for kind in _NOUNS if counts.get(kind))


def values(count: int) -> dict[str, int | str]:
    """For a lazy plural, which picks its form by `number` and shows `count`."""
    return {"number": count, "count": languages.number(count)}
