"""The contact that letters give."""

import pytest

from console.accounts import workspaces
from memory.errors import Invalid


def test_a_contact_with_an_at_sign_needs_a_whole_address(admin):
    for contact in ("Privacy <privacy@example.org>", "Write to privacy@example.org.", "1 Example Street"):
        workspaces.configure(actor=admin, contact=contact)
    with pytest.raises(Invalid, match="no whole e-mail address"):
        workspaces.configure(actor=admin, contact="privacy@")
    assert admin.workspace.contact == "1 Example Street"
