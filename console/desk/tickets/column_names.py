"""What helpdesks call their columns."""

import re
from collections.abc import Iterable

from console.desk.tickets.words import unaccented

_WHOSE = (
    "requester",
    "datasubject",
    "customer",
    "contact",
    "user",
    "enduser",
    "caller",
    "supplied",
    "web",
    "sender",
)
# For each field, the best name first.
FIELDS = {
    "ticket": [
        "issuekey", "workitemkey", "ticketid", "ticket", "ticketnumber", "ticketno", "ticketreference",
        "casenumber", "vorgangsschlussel", "clavedeincidencia", "cledeticket", "cleduticket", "chavedaitem",
        "chavedoitem", "chiaveticket", "issuesleutel", "ticketnummer", "ticketnr", "idduticket", "iddelticket",
        "iddoticket", "idticket", "numerodeticket", "key", "number", "id", "caseid", "conversationid",
    ],
    "identifier": [
        "requesterexternalid", "uniqueexternalid", "externalid", "externaluserid", "identifier", "externeid",
        "idexterne", "idexterno", "idesterno",
    ],
    "received": [
        "received", "receivedat", "receivedon", "receiveddate", "datereceived", "createdat", "createdtime",
        "created", "createddate", "createdate", "datecreated", "createdon", "openedat", "opened", "datetimeopened",
        "dateopened", "syscreatedon", "conversationcreatedat", "requested", "requestdate", "submittedat",
        "erstellt", "erstelltam", "eingegangen", "eingang", "creation", "creele", "datedecreation", "creada",
        "creado", "fechadecreacion", "criado", "criadoem", "datadecriacao", "creato", "creati", "datadicreazione",
        "aangemaakt", "aangemaaktop", "utworzono", "date", "datum", "fecha",
    ],
    "email": [
        *(whose + name for whose in (*_WHOSE, "") for name in ("email", "emailaddress")),
        "emailadresse", "emailadres", "emaildesanfragenden", "adresseemail", "emaildudemandeur", "courriel",
        "correo", "correoelectronico", "correodelsolicitante", "emaildosolicitante", "enderecodeemail",
        "indirizzoemail", "associatedcontactemail", "mail", "fromemail", "reporteremail", "from",
    ],
    "kind": [
        "kind", "requestkind", "privacyrequesttype", "dsrtype", "dsartype", "gdprrequesttype", "typeofrequest",
        "right", "anfrageart", "artderanfrage", "antragsart", "typededemande", "tipodesolicitud", "tipodepedido",
        "tipodesolicitacao", "tipodirichiesta", "soortverzoek",
    ],
    "regime": [
        "regime", "law", "regulation", "privacylaw", "applicablelaw", "legislation", "jurisdiction", "gesetz",
        "loi", "reglementation", "ley", "normativa", "lei", "legge", "wet", "wetgeving",
    ],
    "language": [
        *(whose + name for whose in (*_WHOSE, "request", "preferred", "ticket", "") for name in ("language", "locale")),
        "lang", "sprache", "langue", "idioma", "lingua", "taal",
    ],
    "status": ["status", "ticketstatus", "casestatus", "incidentstate", "statut", "etat", "estado", "stato", "state"],
}  # fmt: skip
# Columns that may tell the kind, law or language. Every one that matches is read.
HINTS = {
    "subject": r"(ticket|case)?(subject|summary|title)|ticketname|shortdescription|betreff|zusammenfassung|titel|resume"
    r"|objet|sujet|titre|resumen|asunto|resumo|assunto|titulo|oggetto|riepilogo|onderwerp|samenvatting",
    "text": r"(ticket)?description|message|body|beschreibung|descripcion|descricao|descrizione|beschrijving",
    "tags": r"(ticket|conversation)?(tags?|labels?)|stichworter|schlagworter|etiquettes|etiquetas|rotulos|etichette",
    "type": r"(ticket|issue|case|work|customer)?(request)?(type|(sub)?category|reason|topic|form)|request|typ|art|tipo"
    r"|anfragetyp|vorgangstyp|kategorie|categori[ea]|motif|motivo|soort"
    r"|(privacy|gdpr|dsa?r|datasubject)(request|right)?s?",
    "country": rf"({'|'.join(_WHOSE)}|billing|mailing)?country(code|region|ofresidence)?|residence"
    r"|land|pays|pais|paese",
    "state": rf"({'|'.join(_WHOSE)}|billing|mailing|us)?(state|region)(province|region|ofresidence)?",
}  # fmt: skip
# The helpdesk's own user numbers and deadlines. Only a person can choose one of these, and is warned.
THEIRS = {"requesterid", "submitterid", "contactid", "reporterid", "creatorid", "duedate", "duebytime", "due"}
OTHER = "other"
_SIGNS = {
    "jira": {
        "issuekey",
        "workitemkey",
        "issueid",
        "customfieldexternalid",
        "vorgangsschlussel",
        "clavedeincidencia",
        "cledeticket",
        "chavedaitem",
    },
    "zendesk": {"summationcolumn", "requesterexternalid", "requesterid", "requesterdomain"},
    "freshdesk": {"createdtime", "uniqueexternalid", "lastupdatetime"},
    "hubspot": {"ticketname"},
    "salesforce": {"casenumber"},
    "servicenow": {"shortdescription", "syscreatedon"},
}


def key(name: str) -> str:
    """A column's name without its case, accents, spacing and punctuation, or Zendesk's `[txt]`."""
    name = name[:200].casefold() if name.isascii() else unaccented(name[:200])
    return re.sub(r"\[\w+\]$|[\W_]", "", name) or name


def helpdesk(header: Iterable[str]) -> str:
    keys = set(map(key, header))
    return next((name for name, signs in _SIGNS.items() if keys & signs), OTHER)


def recognise(header: Iterable[str]) -> dict[str, str]:
    """The column for each field that has one."""
    columns = {_own_name(name): name for name in header}
    found = {field: [columns[name] for name in known if name in columns] for field, known in FIELDS.items()}
    return {field: matches[0] for field, matches in found.items() if matches}


def hint(name: str) -> str:
    """Which of HINTS a column is, or ""."""
    own = _own_name(name)
    return next((each for each, pattern in HINTS.items() if re.fullmatch(pattern, own)), "")


def _own_name(name: str) -> str:
    """Without what Jira and Salesforce put around the name of a custom field."""
    wrapper = "^(customfield|benutzerdefiniertesfeld|champpersonnalise|campopersonaliz+a[dt]o|aangepastveld)"
    return re.sub(wrapper, "", key(name.removesuffix("__c")))
