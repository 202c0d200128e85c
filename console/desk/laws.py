"""The laws that a request can be made under, as data. Deadlines, letters and the queue all read this table.

To add one, give it a member of `Regime` and a row of `LAWS`.
"""

from dataclasses import dataclass

from dateutil.relativedelta import relativedelta
from django.db import models


class Regime(models.TextChoices):
    """A law's stored name, of at most 10 characters, and its label."""

    GDPR = "gdpr", "GDPR"
    UK_GDPR = "uk-gdpr", "UK GDPR"
    CCPA = "ccpa", "CCPA (California)"
    LGPD = "lgpd", "LGPD (Brazil)"
    PIPEDA = "pipeda", "PIPEDA (Canada)"
    FADP = "fadp", "FADP (Switzerland)"
    COLORADO = "us-co", "CPA (Colorado)"
    CONNECTICUT = "us-ct", "CTDPA (Connecticut)"
    DELAWARE = "us-de", "DPDPA (Delaware)"
    FLORIDA = "us-fl", "FDBR (Florida)"
    IOWA = "us-ia", "ICDPA (Iowa)"
    INDIANA = "us-in", "INCDPA (Indiana)"
    KENTUCKY = "us-ky", "KCDPA (Kentucky)"
    MARYLAND = "us-md", "MODPA (Maryland)"
    MINNESOTA = "us-mn", "MCDPA (Minnesota)"
    MONTANA = "us-mt", "MTCDPA (Montana)"
    NEBRASKA = "us-ne", "NDPA (Nebraska)"
    NEW_HAMPSHIRE = "us-nh", "NHPA (New Hampshire)"
    NEW_JERSEY = "us-nj", "NJDPA (New Jersey)"
    OREGON = "us-or", "OCPA (Oregon)"
    RHODE_ISLAND = "us-ri", "RIDTPPA (Rhode Island)"
    TENNESSEE = "us-tn", "TIPA (Tennessee)"
    TEXAS = "us-tx", "TDPSA (Texas)"
    UTAH = "us-ut", "UCPA (Utah)"
    VIRGINIA = "us-va", "VCDPA (Virginia)"


def regime_choices() -> list[tuple[str, str]]:
    """As a function, so that a new law needs no migration."""
    return [(regime.value, str(regime.label)) for regime in Regime]


@dataclass(frozen=True, kw_only=True)
class Law:
    period: relativedelta  # In which to answer: whole months, or calendar days.
    extended_period: relativedelta | None = None  # With the one extension, counted from the same start.
    counts_first_day: bool = False
    ends_on_working_day: bool = False  # A deadline on a weekend or holiday moves to the next working day.
    remark: str = ""  # Ends the sentence that explains a deadline in days.
    acknowledge_in: int = 0  # Business days. Zero where no acknowledgement is required.
    waits_for_identity: bool = False  # The clock starts when identity information that was asked for arrives.
    cites_article_17: bool = False  # For the exceptions to erasure.
    remedies: str  # How to complain, for an extension notice, a refusal or a partial result.
    remedies_in_every_reply: bool = True
    # For the cover sheet: “You can ask us to …”, and “You can complain to …”.
    rights: str = "correct or erase your data or to restrict its use, and you can object to its use"
    regulator: str = "a data protection authority, such as the one where you live or work"


LAWS: dict[str, Law] = {
    Regime.GDPR: Law(
        period=relativedelta(months=1),
        extended_period=relativedelta(months=3),
        ends_on_working_day=True,
        cites_article_17=True,
        remedies="You can complain to a data protection authority, in particular where you live or work "
        "(Article 77 of the GDPR). You can also seek a remedy in court (Article 79).",
    ),
    Regime.UK_GDPR: Law(
        period=relativedelta(months=1),
        extended_period=relativedelta(months=3),
        ends_on_working_day=True,
        waits_for_identity=True,
        regulator="the UK’s data protection regulator, the ICO",
        cites_article_17=True,
        remedies="You can complain to us, and to the UK’s data protection regulator, the ICO (ico.org.uk). "
        "You can also seek a remedy in court.",
    ),
    Regime.CCPA: Law(
        period=relativedelta(days=45),
        extended_period=relativedelta(days=90),
        counts_first_day=True,
        remark=", which never moves for a weekend or holiday",
        acknowledge_in=10,
        rights="correct or delete your data, and opt out of its sale or sharing",
        regulator="the California Privacy Protection Agency",
        remedies="You can complain to the California Privacy Protection Agency (cppa.ca.gov) or the "
        "California Attorney General (oag.ca.gov). You can also take legal advice on any remedy in court.",
        remedies_in_every_reply=False,
    ),
    Regime.LGPD: Law(
        period=relativedelta(days=15),
        remark="; for access that is the LGPD’s limit, and for deletion it is policy, as the law sets no "
        "number of days",
        regulator="Brazil’s data protection authority, the ANPD",
        remedies="You can petition Brazil’s data protection authority, the ANPD (gov.br/anpd), or a "
        "consumer protection body. You can also seek a remedy in court.",
    ),
    Regime.PIPEDA: Law(
        period=relativedelta(days=30),
        extended_period=relativedelta(days=60),
        regulator="the Privacy Commissioner of Canada",
        remedies="You can complain to the Privacy Commissioner of Canada.",
    ),
    Regime.FADP: Law(
        period=relativedelta(days=30),
        regulator="Switzerland’s data protection authority, the FDPIC",
        remedies="You can tell Switzerland’s data protection authority, the FDPIC, or go to court.",
    ),
}
_STATE_DAYS = {Regime.IOWA: (90, 135), Regime.FLORIDA: (45, 60)}
LAWS |= {
    regime: Law(
        period=relativedelta(days=_STATE_DAYS.get(regime, (45, 90))[0]),
        extended_period=relativedelta(days=_STATE_DAYS.get(regime, (45, 90))[1]),
        counts_first_day=True,
        regulator="your state’s Attorney General",
        remedies="You can ask us to reconsider, and can complain to your state’s Attorney General.",
    )
    for regime in Regime
    if regime.startswith("us-")
}
