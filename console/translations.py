"""Keeps the catalogues in `locale/` in step with the code, with no gettext program.

`python -m console.translations` gathers the messages, updates each .po file and compiles it.
"""

import io
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from babel.messages import Catalog, Message
from babel.messages.extract import DEFAULT_KEYWORDS, extract
from babel.messages.mofile import write_mo
from babel.messages.pofile import read_po, write_po
from django.utils.translation import templatize

from console.desk.languages import Language

ROOT = Path(__file__).resolve().parent.parent
LOCALE = ROOT / "console" / "locale"
LANGUAGES = [language for language in Language.values if language != Language.ENGLISH]

_KEYWORDS = {
    **DEFAULT_KEYWORDS,
    "gettext_noop": None,
    **{f"{name}_lazy": DEFAULT_KEYWORDS[name] for name in ("gettext", "ngettext", "pgettext", "npgettext")},
}
_MARKED = re.compile(r"gettext|trans(late)?\s|\b_\(")
# A placeholder or an HTML tag. A stray % counts too, since it would break the formatting.
_FIXED_PARTS = re.compile(r"%\(\w+\)\w|%.?|\{\w*\}|</?\w[^>]*>")


class _Undated(Catalog):
    """Its files change only when a message does."""

    # Babel's own table differs between its versions, and newer ones add a form for “a million of”.
    num_plurals = 2

    @property
    def plural_expr(self) -> str:
        return "(n > 1)" if str(self.locale) == "fr" else "(n != 1)"

    @property  # type: ignore[misc]
    def mime_headers(self) -> list[tuple[str, str]]:
        return [
            each for each in super().mime_headers if each[0] in ("Language", "Plural-Forms", "Content-Type")
        ]


def messages() -> Catalog:
    """Every message in the code and the templates."""
    found = Catalog()
    paths = (path for folder in ("console", "memory", "templates") for path in (ROOT / folder).rglob("*"))
    for path in sorted(path for path in paths if path.suffix in (".py", ".html", ".txt")):
        if not _MARKED.search(text := path.read_text(encoding="utf-8")):
            continue
        if path.suffix != ".py":  # Python's tokenizer would refuse a template's indentation.
            text = "\n".join(map(str.strip, templatize(text, origin=str(path)).split("\n")))
        code = io.BytesIO(text.encode())
        for _line, message, comments, context in extract("python", code, _KEYWORDS, ["Translators:"]):
            found.add(message, auto_comments=comments, context=context)
    return found


def updated(language: str, source: Catalog) -> Catalog:
    """The source's messages, each with the translation that the language's .po file has for it."""
    path = _path(language, "po")
    old = read_po(io.BytesIO(path.read_bytes()), abort_invalid=True) if path.exists() else Catalog()
    new = _Undated(locale=language, fuzzy=False, header_comment="# Model-translated.")
    for message in sorted(
        (each for each in source if each.id), key=lambda each: (_forms(each.id), each.context or "")
    ):
        known = old.get(message.id, message.context)
        kept = known if known and _forms(known.id) == _forms(message.id) else None
        new.add(
            message.id,
            kept.string if kept else ("",) * new.num_plurals if message.pluralizable else "",
            flags=["fuzzy"] if kept and kept.fuzzy else [],
            auto_comments=message.auto_comments,
            user_comments=kept.user_comments if kept else [],
            context=message.context,
        )
    return new


def files(language: str, catalogue: Catalog) -> dict[Path, bytes]:
    """What its .po and .mo files should hold."""
    text, compiled = io.BytesIO(), io.BytesIO()
    write_po(text, catalogue, width=0, no_location=True)
    write_mo(compiled, catalogue)
    return {_path(language, "po"): text.getvalue(), _path(language, "mo"): compiled.getvalue()}


def faults(catalogue: Catalog) -> Iterator[str]:
    for message in catalogue:
        if message.id and (fault := _fault(message)):
            yield f"{catalogue.locale}: {fault}: {_forms(message.id)[0]}"


def _fault(message: Message) -> str:
    translations = _forms(message.string or "")
    if not all(translations):
        return "untranslated"
    if message.fuzzy:
        return "fuzzy"
    sources = [sorted(_FIXED_PARTS.findall(form)) for form in _forms(message.id)]
    for number, form in enumerate(translations):
        # A singular may give the count where the English says “one”.
        if sorted(_FIXED_PARTS.findall(form)) not in (sources[-1:] if number else sources):
            return "other placeholders or tags than its source"
    return ""


def _forms(text: str | tuple[str, ...] | list[str]) -> tuple[str, ...]:
    return (text,) if isinstance(text, str) else tuple(text)


def _path(language: str, suffix: str) -> Path:
    return LOCALE / language / "LC_MESSAGES" / f"django.{suffix}"


def main() -> None:
    source, left = messages(), list[str]()
    for language in LANGUAGES:
        catalogue = updated(language, source)
        for path, content in files(language, catalogue).items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
        left += faults(catalogue)
    sys.exit("\n".join(left) or 0)


if __name__ == "__main__":
    main()
