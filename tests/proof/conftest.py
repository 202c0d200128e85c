import json
from itertools import count

import pytest

from console.proof.errors import Unverified
from console.proof.verify import check
from tests.proof.logs import KEY


@pytest.fixture
def save(tmp_path):
    """Write bytes, text or a receipt to a file whose name says nothing of its kind."""
    numbers = count()

    def save(content):
        content = json.dumps(content) if isinstance(content, dict) else content
        path = tmp_path / f"file-{next(numbers)}"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def verify(run_command, save):
    def verify(content, *flags, key=KEY, since=None):
        earlier = [] if since is None else ["--since", save(since)]
        return run_command("verify", save(content), "--key", key, *earlier, *flags)

    return verify


@pytest.fixture
def fault(verify):
    """What the command says of a file that must fail."""

    def fault(content, **options):
        ran = verify(content, **options)
        assert (ran.status, ran.out) == (1, "")
        return ran.err

    return fault


@pytest.fixture
def refusal(fault, save):
    """The code of the fault in a file that the command must refuse."""

    def refusal(content, key=KEY, since=None):
        fault(content, key=key, since=since)
        with pytest.raises(Unverified) as raised:
            check(save(content), key, None if since is None else save(since))
        return raised.value.code

    return refusal
