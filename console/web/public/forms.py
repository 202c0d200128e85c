"""The forms on the public pages. Every message in them is translated."""

from django import forms
from django.utils.translation import gettext_lazy as _

from console.desk.laws import LAWS
from console.desk.mail import addresses, messages
from console.desk.models import Regime
from memory.errors import Invalid
from memory.identity import identifiers

MAX_DETAILS = 2000
_BAD_ADDRESS = _("Enter an e-mail address, such as name@example.org.")
_CHOOSE = _("Choose what you would like us to do.")
BAD_CODE = _("Enter the eight digits from our message.")


class AskForm(forms.Form):
    kind = forms.ChoiceField(
        label=_("What would you like us to do?"),
        choices=list(messages.ASKS_FOR.items()),
        error_messages=dict.fromkeys(["required", "invalid_choice"], _CHOOSE),
        widget=forms.RadioSelect,
    )
    address = forms.CharField(
        label=_("Your e-mail address"),
        help_text=_("Use the one that you have used with us. We will send a code to it."),
        error_messages={"required": _BAD_ADDRESS},
        widget=forms.EmailInput({"autocomplete": "email", "spellcheck": "false"}),
    )
    regime = forms.ChoiceField(
        label=_("Where do you live?"),
        choices=lambda: [
            *((regime, LAWS[regime].place) for regime in Regime.values),
            ("", _("Somewhere else")),
        ],
        required=False,
    )
    details = forms.CharField(
        label=_("Anything that we should know (optional)"),
        help_text=_("For a correction, say what is wrong. Do not enter passwords or document numbers."),
        required=False,
        max_length=MAX_DETAILS,
        widget=forms.Textarea({"rows": 3}),
    )

    def clean_address(self) -> str:
        try:
            address = identifiers.parse_id(self.cleaned_data["address"])
            if addresses.is_email_id(address):
                addresses.on_the_wire(address := address.removeprefix(identifiers.EMAIL))
                return address
        except Invalid:
            pass
        raise forms.ValidationError(_BAD_ADDRESS)


class CodeForm(forms.Form):
    code = forms.CharField(
        label=_("Code"),
        error_messages={"required": BAD_CODE},
        widget=forms.TextInput({"autocomplete": "one-time-code", "inputmode": "numeric", "class": "mono"}),
    )
