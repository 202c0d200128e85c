"""What a ticket asks for, from its type, tags and subject, in the seven languages of the letters.

Erasure needs wording that is known to mean all of a person's data. Any other talk of deleting is a doubt, and a doubt
rules erasure out. A mistake the other way costs staff one choice.
"""

import re
from collections.abc import Iterable, Sequence

from console.desk.models import RequestKind
from console.desk.tickets import words
from console.desk.tickets.words import any_of
from memory.identity.identifiers import MAX_ID

ERASURE, ACCESS, UNCLEAR = RequestKind.ERASURE.value, RequestKind.ACCESS.value, RequestKind.UNCLEAR.value
_DOUBT = "doubt"  # It speaks against erasure, or of deleting something else.
_VAGUE = "vague"  # It asks for something that is no known kind.
_DSAR = "dsar"  # Strictly access, but many desks call every request this.

_ERASE = any_of(
    r"""delete deletion deleting erase erasure erasing remove removal wipe purge forget
    (?:daten|konto|account)?losch(?:en|e|t|ung\w*|antrag|anfrage|ersuchen|begehren) entfern(?:en|e|ung)
    supprime[rz]? suppression efface[rz]? effacement oubliez borr(?:ar|en?|a|ado) elimin(?:ar|en?|a|ate|are|em)
    eliminacion eliminacao eliminazione suprim(?:ir|an?) supresion apag(?:ar|uem?|amento) exclu(?:ir|am?|sao)
    remover remocao deletar cancell(?:are|ate|a|azione) rimuov(?:ere|ete|i) rimozione verwijder(?:en|ing\w*|verzoek)?
    (?:gegevens|account)(?:wissing|verwijdering) wis wissen wissing vergeet"""
)
_ERASURE_BY_NAME = any_of(
    r"""rtbf rtbe be_forgotten ^forgotten$ vergessenwerden l_oubli al_olvido ao_esquecimento all_oblio vergetelheid
    art(?:icle|ikel|iculo|igo|icolo)?_?17 cancelacion_de_(?:mis_)?datos"""
)
_ERASED = any_of(
    "deleted erased removed wiped geloscht verwijderd gewist supprimees borrados eliminados cancellati"
)
_DATA = any_of(
    r"""data information info pii records \w*daten informationen donnees informations datos informacion dados
    informacoes dati informazioni (?:persoons)?gegevens"""
)
_EVERYTHING = f"(?:{_DATA}|" + any_of(
    """account profile me everything details memory memories (?:kunden|benutzer|nutzer)?konto?s? profil mich alles
    compte moi tout cuenta perfil todo conta tudo profilo tutto profiel mij"""
) + ")"  # fmt: skip
# Words that say nothing of what is to be deleted.
_FILLER = any_of(
    r"""please pls kindly my all of the a an any your our and to for full complete(?:ly)? entire permanent(?:ly)?
    personal user customer consumer subject chat now asap immediately urgent thanks request(?:ed|s)? right rights
    privacy type kind new re fwd? aw wg dsa?r sar uk eu us \d+ gdpr ccpa cpra lgpd pipeda fadp \w+dpa dsgvo rgpd avg dsg
    bitte mein\w* all\w+ der des die das von und auf zur um sie antrag anfrage recht datenschutz sofort endgultig
    personenbezogene\w* personliche\w* vollstandig\w* samtliche\w* zu
    mes mon ma de du d l la le les toutes tous et personnelles demande droit merci svp veuillez definitive(?:ment)?
    mis mi el los todos todas y personales solicitud derecho por favor
    meus? minhas? os o da do dos e pessoais pedido solicitacao direito
    i il miei mio dei del di tutti personali richiesta diritto per favore
    mijn al van het en persoonlijke verzoek tot om op graag aub"""
)
_THEN = any_of(
    r"""under pursuant according in_accordance as_per because (?:that_|which_)?you (?:held_)?about_me then
    afterwards too art(?:icle|ikel|iculo|igo|icolo)? gemass nach lassen ticket conformement selon segun conforme
    from_your_(?:systems?|databases?|records|servers?|platform|service) ai_sensi volgens
    (?:and|und|et|y|e|en)_(?:confirm\w*|bestatig\w+|send|close|stop|(?:all_)?(?:associated|related))"""
)
_ENDS = rf"(?= ?(?:$|\.|{_THEN}|(?:{_FILLER} ?)+(?:$|\.|{_THEN}|{_EVERYTHING})))"
_BETWEEN = rf" (?:{_FILLER} ){{0,8}}"
_ALL_OF_IT = re.compile(
    rf"{_ERASE}{_BETWEEN}{_EVERYTHING}(?: {_EVERYTHING})?{_ENDS}|{_EVERYTHING}{_BETWEEN}{_ERASE}{_ENDS}"
    rf"|\b(?:want|like|need){_BETWEEN}{_EVERYTHING} (?:to be )?{_ERASED}|{_ERASURE_BY_NAME}"
    r"|\b(?:erasure|gdpr deletion|data deletion) request (?:for|from|by)\b"
    rf"|(?:^|\. )(?:{_FILLER} ){{0,8}}(?!forget|wis|remove\b){_ERASE}(?: {_FILLER}){{0,8}}(?: \.)?$"
    rf"|^(?:{_FILLER} ){{0,8}}(?!forget|wis|remov|delete\b){_ERASE}(?: {_FILLER}){{0,8}} (?:\.|{_THEN})"
)
# All that may stand before the wording, in its clause. Any other word may make it a report of what someone else
# did, or a change of mind.
_ASKING = re.compile(
    rf"(?:(?:{_FILLER}|{_THEN}|{_ERASE}|{_DATA}|"
    + any_of(
        r"""hi hello dear team i im m am we would ll like wish want need ask asking requesting writing hereby formally
        demand exercis\w+ invok\w+ can could will you that have get me so also go ahead as per with this is it account
        wants asks requests hallo ich mochte will hiermit beantrage verlange fordere wunsche konnen konnten mache
        meinem gebrauch mich dass hatte gerne? bonjour je j souhaite\w* veux voudrais aimerais vous pouvez pourriez
        exerce\w* a bien vouloir proceder hola quiero quisiera deseo solicito pido gustaria que pueden podrian ejerc\w+
        ola eu quero gostaria desejo peco podem poderiam exerc\w+ ao al salve vorrei voglio desidero chiedo richiedo
        potete potreste vi esercit\w+ all ik wil zou kunt kunnen u jullie hierbij vraag willen dat recht"""
    )
    + r") ?)*"
)
_AFTERWARDS = re.compile(
    any_of("and then und dann danach anschliessend et puis y luego despues e depois poi en daarna")
    + rf" (?:{_FILLER} ){{0,3}}{_ERASE}(?: (?:it|them|sie|les|ze))?(?: (?:{_FILLER}|{_THEN})){{0,4}}(?: \.)?$"
)
_NOT = any_of(
    "not don_?t never no(?!_longer) without nicht kein\\w* nie ne pas jamais nao nunca non niet geen nooit"
)
_AGAINST = re.compile(
    _NOT
    + "|"
    + any_of(
        r"""cannot can_t cant won_t unable instead unless did only just except but keep how why if
        whether should undo cancel rather pause lieber pausier\w* plutot mejor melhor meglio liever changed_my_mind
        out_of_(?:the_)?office auto(?:matic)?_?reply undeliver\w+ abwesen\w+ automatische_antwo?ort reponse_automatique
        respuesta_automatica resposta_automatica risposta_automatica automatisch_antwoord phishing scam hack\w*
        stop withdraw\w* restore recover accident\w* mistake\w* error fail\w* old duplicate second other some
        wie warum nur ausser statt versehen\w* ruckgangig widerruf\w* storn\w* alte[nsr]? doppelte\w*
        comment pourquoi seulement sauf annul\w* erreur ancien\w* como solo excepto salvo antigu[ao] antig[ao] apenas
        exceto cancelar anular come perche tranne vecchi[oa] errore hoe waarom alleen behalve ongeluk oude?
        \w*address\w* \w*adresse?n? direccion endereco indirizzo phone \w*nummer telefono telefone card \w*karte carte
        tarjeta cartao carta payment billing \w*zahlungs\w* bank\w* location photos? fotos? picture review orders?
        \w*bestell\w* commande ordine newsletter mailing list[ae]? marketing subscription abonnement abo cookies? test
        (?:delete|remove)_(?:my_|the_|a_)?chat(?!_memory) (?:delete|remove)_(?:my|the)_request
        (?:for|of|de|von|van|del)_20\d\d new_(?:one|account)
        (?:from|in|on|aus|von|uit)_(?:my|meinem|mijn)_(?:account|konto|profile?|profiel)"""
    )
)
_DO_NOT_ERASE = re.compile(rf"{_NOT}(?: \w+){{0,3}} {_ERASE}")
_OF_DELETING = re.compile(rf"{_ERASE}|{_ERASED}|{_ERASURE_BY_NAME}")
_COPY = any_of(
    r"""access copy copies export download send see view obtain disclos\w+ kopie zugang zugriff einsicht \w*senden
    \w*schicken exportieren acces acceder copie envoye[rz] exporter acceso copia envi\w+ exportar
        descargar acesso acessar
    accesso accedere invia\w+ esporta\w+ toegang stuur opvragen"""
)
_COPY_AND_ERASE = re.compile(
    rf"{_COPY}(?: (?:and|und|et|y|e|en|then))+ {_ERASE}|{_ERASE} (?:and|und|et|y|e|en) {_COPY}"
)
_CHANGE = any_of(
    r"""correct fix update amend change wrong incorrect inaccurate andern aktualisieren falsche?[nr]? modifier
    actualizar atualizar aggiornare wijzig\w* aanpassen onjuiste?"""
)
_DETAILS = (
    f"(?:{_DATA}|" + any_of("details name surname birth address nom nombre nome naam adresse adres") + ")"
)
_NEAR = r"(?: \w+){0,5} "
_ARTICLE = "art(?:icle|ikel|iculo|igo|icolo)?_?"
_OTHER_KINDS = {
    ACCESS: rf"{_COPY}{_NEAR}{_DATA}|{_DATA}{_NEAR}{_COPY}|"
    + any_of(r"what which welche quelles que quais quali welke")
    + rf" (?:\w+ )?{_DATA}|"
    + any_of(
        rf"""(?<!subject_)access_request (?:right|request)_(?:of|to|for)_(?:access|know) portabili\w+ \w*auskunft\w*
        datenkopie datenexport datenubertragbarkeit (?:droit|demande)_d_acces (?:derecho|solicitud)_de_acceso inzage\w*
        (?:direito|pedido|solicitacao)_de_acesso (?:diritto|richiesta)_di_accesso {_ARTICLE}(?:15|20)
        ^request_for_my_(?:personal_)?data$
        what_(?:do_)?you_(?:know|hold|have|store|remember)_(?:about|on)_me a_copy_(?:and|then|before)"""
    ),
    RequestKind.CORRECTION.value: rf"{_CHANGE}{_NEAR}{_DETAILS}|{_DETAILS}{_NEAR}{_CHANGE}|"
    + any_of(
        rf"""correction rec?tif\w+ rettific\w+ \w*berichtig\w+ \w*korrektur korrigier\w+ corrig\w+ corregir corrijan?
        correccion correcc?ao correzione corregg\w+ correctie\w* right_to_correct {_ARTICLE}16"""
    ),
    RequestKind.RESTRICTION.value: any_of(
        rf"""restrict restriction einschrank\w+ limitation limit(?:er|ar|are|ez|_the_use|_use) limitacion limitacao
        limitazione restricao restring\w+ bloqueio_d[eo]s?_\w*_?dados beperk\w* {_ARTICLE}18"""
    ),
    RequestKind.OBJECTION.value: any_of(
        rf"""objection i_object object(?:ing)?_to opt_?out do_not_(?:sell|share)
        stop_(?:processing|using|selling|profiling)
        stop_(?:sending_)?marketing
        \w*widerspruch widersprech\w+ opposition m_oppose oposicion opongo oposicao oponho
        opposizione oppongo bezwaar\w*
        {_ARTICLE}21"""
    ),
    _DSAR: any_of("d?sar subject_access"),
    _VAGUE: any_of(
        r"""cancel\w* close closure closing deactivat\w+ unsubscribe refund invoice orders? password log_?in complaint
        kundig\w+ schliess\w+ abmeld\w+ rechnung \w*bestell\w+ storn\w+ fermer cloturer resili\w+ annul\w+ commande
        facture cerrar baja factura encerrar fatura chiudere ordine fattura opzeggen afmelden factuur"""
    ),
    _DOUBT: r"\bcancel\w* (?:\w+ )?(?:order|booking|request)|\bkeep my\b",
}
_PATTERNS = {kind: re.compile(pattern) for kind, pattern in _OTHER_KINDS.items()}
# As a whole label these name a kind. In a sentence they may be about anything.
_LABELS = {
    **dict.fromkeys(
        [
            "access",
            "copy",
            "export",
            "know",
            "acces",
            "acceso",
            "acesso",
            "accesso",
            "copie",
            "copia",
            "kopie",
        ],
        (ACCESS,),
    ),
    **dict.fromkeys(["both", "beides", "ambos", "entrambi", "beide"], (ACCESS, ERASURE)),
    **dict.fromkeys(("remove", "forget", "forgotten", "cancelacion"), (ERASURE,)),
    "correct": (RequestKind.CORRECTION.value,),
    "object": (RequestKind.OBJECTION.value,),
    "limit": (RequestKind.RESTRICTION.value,),
    UNCLEAR: (_DOUBT,),
}
_NO_KIND = re.compile(
    any_of("question incident problem task service support general ticket none n") + f"|{_DATA}"
)


def read(*, stated: Sequence[str] = (), labels: Sequence[str] = (), subject: str = "", text: str = "") -> str:
    """Returns a RequestKind, or "" if the ticket says nothing of it.

    `stated` is from a field that is meant for the kind, `labels` are tags and other fields, and `text` is the message.
    """
    chosen = _union(map(_in_label, stated))
    if (kind := _settle(chosen - {_DSAR})) not in ("", UNCLEAR) and ERASURE not in chosen:
        return kind
    tagged, written = chosen | _union(map(_in_label, labels)), _in_text(subject)
    if ERASURE in chosen and (tagged - chosen).intersection(RequestKind.values):
        return UNCLEAR
    loose = [words.plain(each) for each in labels]
    if (
        ERASURE in tagged - chosen
        and any(map(_AGAINST.fullmatch, loose))
        and "erasure" not in " ".join(loose)
    ):
        tagged |= {_DOUBT}  # "address deletion" may be one tag, and not two.
    if not (tagged | written) - {_DSAR, _VAGUE}:
        written |= _in_text(text)
        if ERASURE in written and len(text) > MAX_ID:  # Its end was cut off.
            written |= {_DOUBT}
    elif _DO_NOT_ERASE.search(_clauses(text)):
        written |= {_DOUBT}
    elif (tagged | written) & {ACCESS, ERASURE}:  # The message may ask for the other as well.
        more = _in_text(text)
        written |= (tagged | more) & {ACCESS, ERASURE} if more & {ACCESS, ERASURE} else set()
        if ERASURE not in tagged | written and _DOUBT in more and _ALL_OF_IT.search(_clauses(text)):
            return UNCLEAR
    first, second = (each.intersection(RequestKind.values) for each in (tagged, written))
    if not (first <= second or second <= first):
        return UNCLEAR
    if first and ERASURE not in first | second:
        return _settle(first | second)
    unknown = any(_NO_KIND.sub("", _bare(each)).strip() for each in stated)
    return _settle(tagged | written) or (UNCLEAR if unknown else "")


def _union(found: Iterable[frozenset[str]]) -> frozenset[str]:
    return frozenset[str]().union(*found)


def _settle(signs: frozenset[str]) -> str:
    kinds = signs.intersection(RequestKind.values)
    if _DOUBT in signs:
        return UNCLEAR
    if kinds == {ACCESS, ERASURE}:
        return RequestKind.BOTH.value
    if kinds:
        return next(iter(kinds)) if len(kinds) == 1 else UNCLEAR
    return ACCESS if _DSAR in signs else UNCLEAR if signs else ""


def _bare(label: str) -> str:
    return " ".join(re.sub(_FILLER, "", words.plain(label)).split())


def _in_label(label: str) -> frozenset[str]:
    parts = [word for word in _bare(label).split() if word not in ("then", "data")]
    named = [_LABELS.get(word) or _in_text(word) - {_DSAR, _VAGUE} for word in parts]
    if named and all(named) and "subject access" not in words.plain(label):
        return _union(map(frozenset, named))
    return _in_text(words.plain(label))


def _clauses(text: str) -> str:
    """Plain words, with a full stop wherever a clause ends."""
    text = re.sub(r"(?i)\S+@\S+|(?<=\bart)\.", " ", text[: MAX_ID + 1])
    return " . ".join(filter(None, map(words.plain, re.split(r"[.,;:!?()\[\]/|\n–—]| - ", text))))


def _in_text(text: str) -> frozenset[str]:
    text = _clauses(text)
    found = {kind for kind, pattern in _PATTERNS.items() if text and pattern.search(text)}
    if _OF_DELETING.search(text):
        if _COPY_AND_ERASE.search(text):
            found.add(ACCESS)
        leads = (text[: each.start()].rpartition(". ")[2] for each in _ALL_OF_IT.finditer(text))
        whole = any(_ASKING.fullmatch(lead) or _PATTERNS[ACCESS].search(text) for lead in leads)
        whole = whole or bool(ACCESS in found and _AFTERWARDS.search(text))
        found.add(ERASURE if whole and not _AGAINST.search(text) else _DOUBT)
    elif ACCESS in found and re.search(rf"(?:{_NOT}|cannot|can t|stop) (?:\w+ )?{_COPY}", text):
        found = found - {ACCESS} | {_VAGUE}
    return frozenset(found)
