"""The kind, law, language and status that a row gives."""

import pytest

from console.desk.tickets import kinds
from tests.desk.tickets.files import rows, text
from tests.support import sample

SUBJECTS = {
    "erasure": """Please delete my data|Erase account|Delete chat memory|Forget me|Remove me, and "everything" else
        |GDPR erasure request|Right to be forgotten|I want my account deleted|Re: Account deletion request #4411
        |Can you delete all my personal data under Article 17?|Delete my account and all my data
        |Erasure request - Ana Example
        |I am no longer a customer, please erase my data|Delete all data you hold about me|DSAR: delete my data
        |Request to delete|CCPA deletion request|Please remove my details from your systems|Data deletion
        |Daten löschen|Konto entfernen|Löschung meiner personenbezogenen Daten gemäß Art. 17 DSGVO
        |Bitte löschen Sie mein Konto
        |Effacer|Supprimez mes données personnelles|Droit à l’oubli|Demande de suppression de compte|Borrar datos
        |Quiero eliminar mi cuenta|Apagar|Exclusão dos meus dados pessoais|Cancellazione dei miei dati
        |Verwijder mijn gegevens
        |Graag mijn account verwijderen|Solicitud de supresión de datos""",
    "access": """Send me a copy of my data|Subject access request|DSAR|What data do you hold about me?|Right to know
        |Data export|Auskunft nach Art. 15 DSGVO|Kopie meiner Daten|Demande d’accès à mes données|Copia de mis datos
        |Acesso aos meus dados|Richiesta di accesso ai dati|Inzageverzoek|Access request""",
    "both": """Send me my data and then delete it|Export my data and delete my account
        |Auskunft und Löschung meiner Daten
        |Access and erasure request|Copy of my data, then erase everything|Copia de mis datos y eliminar mi cuenta""",
    "correction": """Please correct my date of birth|Rectification request|Berichtigung meiner Daten|Corregir mis datos
        |Rettifica dei dati|My name is wrong""",
    "restriction": """Restrict processing|Einschränkung der Verarbeitung|Limitation du traitement
        |Beperking van de verwerking""",
    "objection": "I object to profiling|Do not sell my personal information|Widerspruch gegen Werbung|Bezwaar",
    "unclear": """don't delete my account, just send my data|Don’t delete my data|delete my old address|cancel order
        |How do I delete my account?|My account was deleted|Account deleted|Cancel my deletion request|Close my account
        |Remove me from the mailing list|Remove John from my account|Delete my husband's account
        |Delete my account avatar
        |Delete my data except invoices|Delete my chats|Remove my card|Forgotten password|Bitte mein Konto nicht löschen
        |Alte Adresse löschen|Foto aus meinem Konto löschen|Ne supprimez pas mon compte|No borren mis datos
        |Não apague minha conta|Cancellare l’ordine|Mijn account niet verwijderen|Correct my name or delete my data
        |Delete my data from the forum|Delete: the last message|Remove me as admin|Delete my data for March
        |Please delete - sent twice|Accidentally hit delete account|Delete my data for 2023
        |Delete the data about my divorce|Delete my account and create a new one|Did you delete my data?""",
}


def table(load, header, cells, *flags):
    lines = [[n, "2026-03-17", *([each] if isinstance(each, str) else each)] for n, each in enumerate(cells)]
    return load(text([["Ticket", "Received", *header], *lines]), *flags).json["rows"]


def check(load, header, key, expected, *flags):
    found = [row[key] for row in table(load, header, expected, *flags)]
    assert dict(zip(expected, found, strict=True)) == expected


def test_a_subject_gives_the_kind_and_a_doubt_is_not_erasure_even_with_that_fallback(load):
    expected = {each.strip(): kind for kind, subjects in SUBJECTS.items() for each in subjects.split("|")}
    check(load, ["Subject"], "kind", expected, "--kind", "erasure")


def test_the_fallback_is_only_for_rows_that_say_nothing(load):
    silent = ["", "Privacy request", "GDPR", "=1+1"]
    check(load, ["Subject"], "kind", dict.fromkeys(silent, "unclear"))
    check(
        load,
        ["Subject"],
        "kind",
        dict.fromkeys(silent, "access") | {"Erase me": "erasure"},
        "--kind",
        "access",
    )


def test_tags_labels_and_fields_are_weighed_with_the_subject(load):
    expected = {
        ("", "vip gdpr_erasure", "", "Hello"): "erasure",
        ("", "privacy", "right-to-be-forgotten", "Close my account"): "erasure",
        ("", "dsar deletion", "", ""): "erasure",
        ("", "access", "erasure", ""): "both",
        ("", "Privacy, Data access", "", ""): "access",
        ("", "do_not_sell ccpa", "", ""): "objection",
        ("", "do not delete", "", ""): "unclear",
        ("", "forgotten password", "", ""): "unclear",
        ("", "address deletion", "", ""): "unclear",
        ("", "delete_card", "", ""): "unclear",
        ("", "account_access", "", ""): "unclear",
        ("", "erasure", "", "Send me a copy of my data"): "unclear",
        ("", "erasure", "", "Delete my old address"): "unclear",
        ("", "access", "", "Don't delete my account, just send my data"): "access",
        ("Löschung", "", "", ""): "erasure",
        ("Access, then erasure", "", "", ""): "both",
        ("both", "", "", ""): "both",
        ("Rectification", "", "", ""): "correction",
        ("Erasure", "", "", "Do not delete anything"): "unclear",
        ("Erasure", "access", "", ""): "unclear",
    }
    header = ["Custom field (Request Type)", "Labels", "Labels", "Summary"]
    check(load, ["Custom field (Kind)", *header[1:]], "kind", expected)
    check(
        load,
        header,
        "kind",
        {cells: kind for cells, kind in expected.items() if cells[:2] != ("Erasure", "access")},
    )
    check(
        load,
        ["Wish"],
        "kind",
        {"Complaint": "unclear", "": "erasure", "copy": "access"},
        "--map",
        "kind=Wish",
        "--kind",
        "erasure",
    )


def test_a_description_counts_where_the_subject_is_silent_or_it_forbids_erasure(load):
    expected = {
        ("Privacy", "Hello. Please delete my data. Ana"): "erasure",
        ("Privacy", "Please delete my data. " + "Thanks. " * 70 + "But keep my account."): "unclear",
        ("Delete my account", "Sorry, please do not delete it"): "unclear",
    }
    check(load, ["Subject", "Description"], "kind", expected)


def test_the_law_comes_from_its_field_then_tags_then_the_place(load, workspace):
    workspace.regime = "fadp"
    workspace.save()
    expected = {
        **{(name, "", "", ""): "gdpr" for name in ("DSGVO", "RGPD", "AVG", "EU GDPR", "Deutschland")},
        ("UK GDPR", "", "", ""): "uk-gdpr",
        ("CCPA/CPRA", "gdpr", "", ""): "ccpa",
        ("VCDPA", "", "", ""): "us-va",
        ("us-tx", "", "", ""): "us-tx",
        ("CPA (Colorado)", "", "", ""): "us-co",
        ("", "erasure lgpd", "France", ""): "lgpd",
        ("", "gdpr", "United Kingdom", ""): "uk-gdpr",
        ("", "gdpr ccpa", "US", "CA"): "ccpa",
        ("", "", "CA", "ON"): "pipeda",
        ("", "", "Brasil", "MT"): "lgpd",
        ("", "", "United States", "DE"): "us-de",
        ("", "", "DE", ""): "gdpr",
        ("", "", "", "New Jersey"): "us-nj",
        ("", "", "", ""): "fadp",
    }
    check(load, ["Law", "Tags", "Country", "State"], "regime", expected)


def test_an_unknown_law_waits_for_a_choice_and_an_unknown_language_is_noted(load, expunge):
    cells = [("POPIA", "", ""), ("", "gdpr ccpa", ""), ("CA", "", ""), ("", "", "Polski")]
    found = table(load, ["Law", "Tags", "Language"], cells, "--regime", "gdpr", "--set", "2:regime=ccpa")
    assert [(row["status"], row["regime"]) for row in found[:3]] == [
        ("error", ""),
        ("error", ""),
        ("needs_id", "ccpa"),
    ]
    assert "Japan" in table(load, ["Country"], ["Japan"])[0]["cautions"][0]
    assert "POPIA" in found[0]["cause"]
    assert "Polski" in found[3]["cautions"][0]


def test_a_language_is_read_by_name_or_locale(load):
    names = {
        "Deutsch": "de",
        "pt-BR": "pt",
        "fr_CA": "fr",
        "es-419": "es",
        "Português (Brasil)": "pt",
        "Dutch": "nl",
    }
    check(load, ["Requester language"], "language", names | {"it": "it", "": "fr"}, "--language", "fr")
    check(
        load,
        ["Tags"],
        "language",
        {"gdpr lang_de": "de", "it vip": "en", "droit de suppression": "en", "french": "fr"},
    )


def test_solved_tickets_are_left_out_unless_chosen(load):
    states = ["Solved", "Closed Complete", "Erledigt", "Résolu", "Open", "Not done"]

    def left_out(*flags):
        return [
            row["ticket"] for row in table(load, ["Status"], states, *flags) if row["status"] == "left_out"
        ]

    assert left_out() == ["0", "1", "2", "3"]
    assert left_out("--include", "1", "--leave-out", "#4") == ["0", "2", "3", "4"]
    assert left_out("--include-solved") == []


@pytest.mark.parametrize(
    ("name", "ticket", "received", "kind"),
    [
        ("hubspot", "4811", "2026-03-17", "erasure"),
        ("jira-es", "AYU-1", "2026-03-17", "erasure"),
        ("jira-fr", "AID-1", "2026-02-17", "erasure"),
        ("jira-pl-date", "POM-1", "2026-10-04", "unclear"),
        ("jira-pt", "AJU-1", "2026-03-17", "erasure"),
        ("salesforce", "00004811", "2026-03-17", "unclear"),
        ("servicenow", "INC0010001", "2026-03-17", "erasure"),
    ],
)
def test_other_helpdesks_exports_are_read_as_they_stand(load, name, ticket, received, kind):
    ran = load(sample(f"cases/tickets/{name}.csv").read_bytes())
    assert (rows(ran), ran.json["rows"][0]["kind"]) == ([[ticket, None, received, "needs_id"]], kind)


def test_a_zones_name_is_read_and_one_with_several_meanings_needs_the_files_zone(load):
    content = "Ticket,Received\n1,2026-07-02 00:30 BST\n2,2026-01-01 19:00 CST\n"
    assert [row[2] for row in rows(load(content))] == ["2026-07-01", None]
    assert [row[2] for row in rows(load(content, "--timezone", "America/Chicago"))] == [
        "2026-07-01",
        "2026-01-02",
    ]


@pytest.mark.parametrize(
    "subject",
    [
        "Someone tried to delete my account",
        "My son clicked delete my account",
        "Your agent promised to erase my data",
        "Desisti de excluir minha conta",
        "Ho cambiato idea sulla cancellazione del mio account",
        "J'ai changé d'avis sur la suppression de mon compte",
        "Me arrepentí de eliminar mi cuenta",
        "Mein Konto löschen? Lieber pausieren",
        "Out of office: Re: Your erasure request",
    ],
)
def test_talk_of_an_erasure_is_no_request_for_one(subject):
    assert kinds.read(subject=subject) == "unclear"


@pytest.mark.parametrize(
    ("subject", "text"),
    [
        ("Delete my data", "But first send me a copy of all my data."),
        ("Datenauskunft", "Bitte Auskunft und danach alle meine Daten löschen"),
    ],
)
def test_the_message_can_ask_for_the_other_half(subject, text):
    assert kinds.read(subject=subject, text=text) == "both"
