"""The law that a ticket names, or that of the place where the person lives."""

import re
from collections.abc import Sequence
from functools import cache

from babel import Locale

from console.desk.languages import Language
from console.desk.laws import Regime
from console.desk.tickets.words import any_of, plain

_EEA = "AT BE BG HR CY CZ DK EE FI FR DE GR HU IE IT LV LT LU MT NL PL PT RO SK SI ES SE IS LI NO EU"
_COUNTRIES = dict.fromkeys(_EEA.split(), Regime.GDPR) | {
    "GB": Regime.UK_GDPR,
    "BR": Regime.LGPD,
    "CA": Regime.PIPEDA,
    "CH": Regime.FADP,
}
_OTHER_PLACES = {
    Regime.GDPR: "eea ue ewr europe deu fra esp ita nld prt aut bel irl holland the_netherlands",
    Regime.UK_GDPR: "uk gbr great_britain england scotland wales northern_ireland",
    Regime.LGPD: "bra",
    Regime.PIPEDA: "can",
    Regime.FADP: "che",
    Regime.CCPA: "california kalifornien californie us_ca",
}
_STATES = {law[3:]: law for law in Regime if law.startswith("us-")} | {"ca": Regime.CCPA}
_USA = re.compile(
    any_of("usa? u_s(?:_a)? united_states(?:_of_america)? vereinigte_staaten etats_unis estados_unidos")
)
_GDPR = "gdpr ds_?gvo rgpd avg rodo general_data_protection_regulation datenschutz_?grundverordnung"
_NAMES = {
    Regime.UK_GDPR: "uk_?gdpr gdpr_uk dpa_?2018 data_protection_act_2018",
    Regime.GDPR: _GDPR,
    Regime.CCPA: "ccpa cpra california_(?:consumer_privacy|privacy_rights)_act",
    Regime.LGPD: "lgpd lei_geral_de_protecao",
    Regime.PIPEDA: "pipeda lprpde",
    Regime.FADP: "n?fadp (?:rev|n)dsg nlpd",
    **{
        law: law.name.lower().replace("_", "_?") + r"_(?:\w+_){0,3}act " + abbreviation
        for law, abbreviation in {
            Regime.CONNECTICUT: "ctdpa", Regime.DELAWARE: "dpdpa_delaware", Regime.FLORIDA: "fdbr",
            Regime.IOWA: "iacdpa", Regime.INDIANA: "incdpa", Regime.KENTUCKY: "kcdpa", Regime.MARYLAND: "modpa",
            Regime.MINNESOTA: "mncdpa", Regime.MONTANA: "mtcdpa", Regime.NEBRASKA: "nedpa",
            Regime.NEW_HAMPSHIRE: "nhd?pa", Regime.NEW_JERSEY: "njdpa", Regime.OREGON: "ocpa",
            Regime.RHODE_ISLAND: "ridtppa", Regime.TENNESSEE: "tipa", Regime.TEXAS: "tdpsa", Regime.UTAH: "ucpa",
            Regime.VIRGINIA: "vcdpa", Regime.COLORADO: "colorado_cpa",
        }.items()
    },
}  # fmt: skip
_PATTERNS = {law: re.compile(any_of(names)) for law, names in _NAMES.items()}
# In a subject or a tag these could be anything. MCDPA, ICDPA, NDPA and DPDPA each stand for two laws.
_ONLY_IN_ITS_FIELD = {"cpa": Regime.COLORADO, "dsg": Regime.FADP, "lpd": Regime.FADP, "cdpa": Regime.VIRGINIA}
_UNSUPPORTED = re.compile(any_of("popia pdpa pdpl pipl appi kvkk dpdpa? lfpdppp mcdpa icdpa ndpa"))


def read(
    *,
    stated: Sequence[str] = (),
    texts: Sequence[str] = (),
    countries: Sequence[str] = (),
    states: Sequence[str] = (),
) -> tuple[str, str]:
    """Returns the Regime or "", and the words for a law that is stated but is not one known law."""
    local = {law for each in countries if (law := _in_field(each, country=True))}
    if all(_USA.fullmatch(plain(each)) for each in countries):
        local |= {law for each in states if (law := _in_state(plain(each), bool(countries)))}
    if stated:
        found, unknown = set(map(_in_field, stated)), ", ".join(stated)
    else:
        text = " , ".join(map(plain, texts))
        found = set(_named(text))
        unknown = ", ".join([*sorted(found), *_UNSUPPORTED.findall(text)])
        if not unknown:
            return (local.pop() if len(local) == 1 else ""), ""
        found = found & local or found
    if found == {Regime.GDPR} and local == {Regime.UK_GDPR} and not stated:
        found = local  # People there call their own law the GDPR.
    return (law, "") if len(found) == 1 and (law := found.pop()) else ("", unknown)


def _in_state(text: str, american: bool) -> str:
    """A region's column may also hold countries. `DE` is Delaware only beside the United States."""
    if text in _STATES and (american or text != "de"):
        return _STATES[text].value
    return _places().get(text, "")


def _named(text: str) -> list[str]:
    found = [law.value for law, pattern in _PATTERNS.items() if pattern.search(text)]
    return [law for law in found if law != Regime.GDPR or Regime.UK_GDPR not in found]


def _in_field(value: str, *, country: bool = False) -> str:
    text = plain(value)
    if not country and text in ("ca", "mt"):  # A country, or one of the United States.
        return ""
    if law := _places().get(text) or _ONLY_IN_ITS_FIELD.get(text):
        return str(law)
    named = _named(text)
    if not named and not country:  # As in "Texas, US".
        state = _USA.sub("", text).strip()
        return str(_STATES.get(state, "") if state != text else "") or _places().get(state, "")
    return named[0] if len(named) == 1 else ""


@cache
def _places() -> dict[str, str]:
    """Countries and states, and each law's own stored name and label."""
    names = {plain(each): law for law in Regime for each in (law.value, str(law.label), law.name)}
    names |= {name.replace("_", " "): law for law, known in _OTHER_PLACES.items() for name in known.split()}
    for code, law in _COUNTRIES.items():
        names[code.lower()] = law
        names |= {plain(Locale(language).territories[code]): law for language in Language.values}
    return {name: law.value for name, law in names.items()}
