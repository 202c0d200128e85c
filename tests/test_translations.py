"""The catalogues are whole and current, and the command that keeps them so notices when they are not."""

import gettext

import pytest
from django.utils import translation

from console import translations


@pytest.fixture(scope="module")
def source():
    return translations.messages()


@pytest.mark.parametrize("language", translations.LANGUAGES)
def test_every_message_is_translated_and_compiled(source, language):
    catalogue = translations.updated(language, source)
    assert list(translations.faults(catalogue)) == []
    files = translations.files(language, catalogue)
    assert [path.name for path in files if path.read_bytes() != files[path]] == [], "Run: make translations"
    with translation.override(language):
        assert translation.gettext("Kind regards,") == catalogue["Kind regards,"].string


@pytest.mark.parametrize(
    ("typed", "fault"),
    [
        ('msgid "Hi %(name)s"\nmsgstr "Tag %(name)s"', None),
        ('msgid "Hi %(name)s"\nmsgstr ""', "untranslated"),
        ('#, fuzzy\nmsgid "Hi %(name)s"\nmsgstr "Tag %(name)s"', "fuzzy"),
        ('msgid "Hi %(name)s"\nmsgstr "Tag %(Name)s"', "placeholders"),
        ('msgid "Hi %(name)s"\nmsgstr "100 % Tag %(name)s"', "placeholders"),
    ],
)
def test_the_command_reads_templates_and_names_each_fault(tmp_path, monkeypatch, typed, fault):
    for name, value in {"ROOT": tmp_path, "LOCALE": tmp_path, "LANGUAGES": ["de"]}.items():
        monkeypatch.setattr(translations, name, value)
    for folder in ("templates", "de/LC_MESSAGES"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "templates/mail.txt").write_text(
        "    (\n  {% blocktranslate %}Hi {{ name }}{% endblocktranslate %}"
    )
    (tmp_path / "de/LC_MESSAGES/django.po").write_text(f'msgid ""\nmsgstr ""\n\n{typed}\n')
    with pytest.raises(SystemExit) as ended:
        translations.main()
    if fault:
        assert fault in ended.value.code
    else:
        compiled = gettext.translation("django", tmp_path, ["de"])
        assert (ended.value.code, compiled.gettext("Hi %(name)s")) == (0, "Tag %(name)s")
