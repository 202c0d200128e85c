"""The upload page says what to do about a file that it cannot take."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

LINE = (
    b'{"conversation_id":"c","owner_key":"user:ann@example.org","messages":[{"role":"user","content":"Hi"}]}'
)


@pytest.mark.parametrize(
    ("content", "owner", "advice"),
    [(b"who,said\nann,hi\n", "", "for JSON instead"), (LINE, "ann@example.org", "empty that box")],
)
def test_a_refused_file_gets_a_next_step(signed_in, admin, content, owner, advice):
    typed = {"file": SimpleUploadedFile("talks.txt", content), "owner": owner}
    assert advice in signed_in(admin).post("/settings/sources/upload/", typed).text
