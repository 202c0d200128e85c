from datetime import UTC, datetime

import pytest
from django.utils import timezone


@pytest.fixture(autouse=True)
def december(monkeypatch):
    """The files have fixed dates, and a date in the future is an error."""
    monkeypatch.setattr(timezone, "now", lambda: datetime(2026, 12, 20, 12, tzinfo=UTC))


@pytest.fixture
def load(expunge, tmp_path):
    def load(content, *flags):
        path = tmp_path / "tickets"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return expunge("request", "import", path, "--json", *flags)

    return load
