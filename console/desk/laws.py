"""The laws that a request can be made under, as data. Deadlines, letters and the queue all read this table.

To add one, give it a member of `Regime` and a row of `LAWS`.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from dateutil.relativedelta import relativedelta
from django.db import models
from django.utils.text import format_lazy
from django.utils.translation import gettext_lazy as _

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise


class Regime(models.TextChoices):
    """A law's stored name, of at most 10 characters, and its label."""

    GDPR = "gdpr", "GDPR"
    UK_GDPR = "uk-gdpr", "UK GDPR"
    CCPA = "ccpa", "CCPA (California)"
    LGPD = "lgpd", "LGPD (Brazil)"
    PIPEDA = "pipeda", "PIPEDA (Canada)"
    FADP = "fadp", "FADP (Switzerland)"
    ALABAMA = "us-al", "APDPA (Alabama)"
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
    OKLAHOMA = "us-ok", "OCDPA (Oklahoma)"
    OREGON = "us-or", "OCPA (Oregon)"
    RHODE_ISLAND = "us-ri", "RIDTPPA (Rhode Island)"
    TENNESSEE = "us-tn", "TIPA (Tennessee)"
    TEXAS = "us-tx", "TDPSA (Texas)"
    UTAH = "us-ut", "UCPA (Utah)"
    VIRGINIA = "us-va", "VCDPA (Virginia)"


def regime_choices() -> list[tuple[str, str]]:
    """As a function, so that a new law needs no migration."""
    return [(regime.value, str(regime.label)) for regime in Regime]


_EUROPEAN_RIGHTS = _(
    "You can ask us to correct or erase your data or to restrict its use, and you can object to its use."
)


@dataclass(frozen=True, kw_only=True)
class Law:
    section: str  # Where its periods are set.
    checked: bool  # The period and its extension were read in a copy of that section.
    period: relativedelta  # In which to answer: whole months, or calendar days.
    extended_period: relativedelta | None = None  # With the one extension, counted from the same start.
    counts_first_day: bool = False
    ends_on_working_day: bool = False  # A deadline on a weekend or holiday moves to the next working day.
    remark: str = ""  # Ends the sentence that explains a deadline in days.
    acknowledge_in: int = 0  # Business days. Zero where no acknowledgement is required.
    waits_for_identity: bool = False  # The clock starts when identity information that was asked for arrives.
    appeal_days: int = 0  # In which to decide an appeal. Zero where the law has none.
    lacks: tuple[str, ...] = ()  # The kinds of request to which it gives no general right.
    cautions: Mapping[str, str] = field(default_factory=dict)  # For staff, by the kind of request or letter.

    # The person reads the rest.
    name: "StrOrPromise"
    place: "StrOrPromise"  # As an answer to “Where do you live?”
    article_17: "StrOrPromise" = ""  # Cites an exception to erasure by its point.
    remedies: "StrOrPromise"  # How to complain, for an extension notice, a refusal or a partial result.
    extension_remedies: "StrOrPromise" = ""  # Where that notice must say something else.
    remedies_in_every_reply: bool = True
    # For the cover sheet, which gives the remedies unless there is a shorter sentence about the regulator.
    rights: "StrOrPromise" = _EUROPEAN_RIGHTS
    regulator: "StrOrPromise" = ""


def _in_state(state: "StrOrPromise") -> "StrOrPromise":
    return format_lazy(_("United States: {state}"), state=state)


_NEVER_MOVES = ", which never moves for a weekend or holiday"
_CORRECT_DELETE_OPT_OUT = _(
    "You can ask us to correct or delete your data, and opt out of its sale and of targeted advertising."
)


def _state(regime: Regime, state: "StrOrPromise", section: str, **differences: Any) -> dict[str, Law]:
    """Most states follow Virginia. Their days run from the day after receipt, so these dates are a day early."""
    usual = Law(
        section=section,
        checked=False,
        period=relativedelta(days=45),
        extended_period=relativedelta(days=90),
        counts_first_day=True,
        remark=_NEVER_MOVES,
        appeal_days=60,
        lacks=("restriction",),
        cautions={
            "objection": "This law has no general right to object, but one to opt out of uses such as sale and "
            "targeted advertising. An opt-out may be due sooner than this request’s date."
        },
        name=format_lazy("{} ({})", regime.label.partition(" ")[0], state),
        place=_in_state(state),
        remedies=_("You can complain to your state’s Attorney General (naag.org/find-my-ag)."),
        remedies_in_every_reply=False,
        rights=_CORRECT_DELETE_OPT_OUT,
    )
    return {regime: replace(usual, **differences)}


LAWS: dict[str, Law] = {
    Regime.GDPR: Law(
        section="Article 12(3)",
        checked=True,
        period=relativedelta(months=1),
        extended_period=relativedelta(months=3),
        ends_on_working_day=True,
        name=_("GDPR"),
        place=_("European Union or EEA"),
        article_17=_("Article 17(3)(%(point)s) of the GDPR"),
        remedies=_(
            "You can complain to a data protection authority, in particular where you live or work "
            "(Article 77 of the GDPR). You can also seek a remedy in court (Article 79)."
        ),
        regulator=_(
            "You can complain to a data protection authority, such as the one where you live or work."
        ),
    ),
    Regime.UK_GDPR: Law(
        section="Article 12A",
        checked=False,
        period=relativedelta(months=1),
        extended_period=relativedelta(months=3),
        ends_on_working_day=True,
        waits_for_identity=True,
        name=_("UK GDPR"),
        place=_("United Kingdom"),
        article_17=_("Article 17(3)(%(point)s) of the UK GDPR"),
        remedies=_(
            "You can complain to us, and to the UK’s data protection regulator, the ICO (ico.org.uk). "
            "You can also seek a remedy in court."
        ),
        regulator=_("You can complain to the UK’s data protection regulator, the ICO."),
    ),
    Regime.FADP: Law(
        section="Article 18 of the Data Protection Ordinance",
        checked=True,
        period=relativedelta(days=30),
        extended_period=relativedelta(days=60),
        remark="; the first 30 are the law’s limit for access, and for other requests or an extension the "
        "number is policy",
        name=_("FADP (Switzerland)"),
        place=_("Switzerland"),
        remedies=_(
            "You can report the matter to Switzerland’s Federal Data Protection and Information Commissioner "
            "(edoeb.admin.ch). You can also seek a remedy in court."
        ),
    ),
    Regime.LGPD: Law(
        section="Article 19",
        checked=True,
        period=relativedelta(days=15),
        remark="; for access that is the LGPD’s limit, and for deletion it is policy, as the law sets no "
        "number of days",
        name=_("LGPD (Brazil)"),
        place=_("Brazil"),
        remedies=_(
            "You can petition Brazil’s data protection authority, the ANPD (gov.br/anpd), or a "
            "consumer protection body. You can also seek a remedy in court."
        ),
        regulator=_("You can complain to Brazil’s data protection authority, the ANPD."),
    ),
    Regime.PIPEDA: Law(
        section="section 8(3) and (4)",
        checked=True,
        period=relativedelta(days=30),
        extended_period=relativedelta(days=60),
        remark="; for access that is PIPEDA’s limit, and for other requests it is policy",
        lacks=("erasure", "restriction"),
        cautions={
            "extension": "PIPEDA allows these 30 days only if answering in time would unreasonably interfere "
            "with your activities, or consultations that you need make it impracticable.",
            "both": "Under PIPEDA, data that someone has asked to see must be kept until they have used up "
            "their recourse. If anything is withheld from the copy, ask an officer about a hold.",
        },
        name=_("PIPEDA (Canada)"),
        place=_("Canada"),
        remedies=_("You can complain to the Privacy Commissioner of Canada (priv.gc.ca)."),
        extension_remedies=_(
            "You have the right to complain about this extension to the Privacy Commissioner of Canada "
            "(priv.gc.ca)."
        ),
        rights=_("You can ask us to correct your data, and you can withdraw your consent to its use."),
    ),
    Regime.CCPA: Law(
        section="11 CCR § 7021",
        checked=True,
        period=relativedelta(days=45),
        extended_period=relativedelta(days=90),
        counts_first_day=True,
        remark=_NEVER_MOVES,
        acknowledge_in=10,
        lacks=("restriction",),
        cautions={
            "objection": "The CCPA has no general right to object, but one to opt out of sale and sharing. "
            "An opt-out is due sooner than this request’s date: within 15 business days."
        },
        name=format_lazy("CCPA ({})", _("California")),
        place=_in_state(_("California")),
        remedies=_(
            "You can complain to the California Privacy Protection Agency (cppa.ca.gov) or the "
            "California Attorney General (oag.ca.gov). You can also take legal advice on any remedy in court."
        ),
        remedies_in_every_reply=False,
        rights=_("You can ask us to correct or delete your data, and opt out of its sale or sharing."),
        regulator=_("You can complain to the California Privacy Protection Agency."),
    ),
    **_state(Regime.ALABAMA, _("Alabama"), "Act 2026-552", extended_period=None),
    **_state(Regime.COLORADO, _("Colorado"), "C.R.S. § 6-1-1306", appeal_days=45),
    **_state(Regime.CONNECTICUT, _("Connecticut"), "Conn. Gen. Stat. § 42-518(c)", checked=True),
    **_state(Regime.DELAWARE, _("Delaware"), "6 Del. C. § 12D-104(c)", checked=True),
    **_state(
        Regime.FLORIDA,
        _("Florida"),
        "Fla. Stat. § 501.706",
        checked=True,
        extended_period=relativedelta(days=60),
    ),
    **_state(Regime.INDIANA, _("Indiana"), "Ind. Code § 24-15-3-1(c)", checked=True),
    **_state(
        Regime.IOWA,
        _("Iowa"),
        "Iowa Code § 715D.3",
        period=relativedelta(days=90),
        extended_period=relativedelta(days=135),
        lacks=("correction", "restriction"),
        rights=_("You can ask us to delete the data that you gave us, and opt out of the sale of your data."),
    ),
    **_state(Regime.KENTUCKY, _("Kentucky"), "KRS 367.3615"),
    **_state(Regime.MARYLAND, _("Maryland"), "Md. Code, Com. Law § 14-4705"),
    **_state(Regime.MINNESOTA, _("Minnesota"), "Minn. Stat. § 325M.14", appeal_days=45),
    **_state(Regime.MONTANA, _("Montana"), "Mont. Code § 30-14-2808(4)", checked=True),
    **_state(Regime.NEBRASKA, _("Nebraska"), "Neb. Rev. Stat. § 87-1108", checked=True),
    **_state(Regime.NEW_HAMPSHIRE, _("New Hampshire"), "RSA 507-H:4"),
    **_state(Regime.NEW_JERSEY, _("New Jersey"), "N.J. Stat. § 56:8-166.7", checked=True, appeal_days=45),
    **_state(Regime.OKLAHOMA, _("Oklahoma"), "Senate Bill 546 of 2026"),
    **_state(Regime.OREGON, _("Oregon"), "section 4(5)(a) of the act", checked=True, appeal_days=45),
    **_state(Regime.RHODE_ISLAND, _("Rhode Island"), "R.I. Gen. Laws § 6-48.1-6"),
    **_state(Regime.TENNESSEE, _("Tennessee"), "Tenn. Code, title 47, chapter 18"),
    **_state(Regime.TEXAS, _("Texas"), "Tex. Bus. & Com. Code § 541.052", checked=True),
    **_state(Regime.UTAH, _("Utah"), "Utah Code § 13-61-203", checked=True, appeal_days=0),
    **_state(Regime.VIRGINIA, _("Virginia"), "Va. Code § 59.1-577(B)", checked=True),
}
