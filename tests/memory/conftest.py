import json

import pytest


@pytest.fixture
def load(expunge, tmp_path):
    """Import a file with this text, these bytes, or a line for each of these records."""

    def load(content, *options):
        if isinstance(content, list):
            content = "".join(json.dumps(record) + "\n" for record in content)
        path = tmp_path / "talks.jsonl"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return expunge("import", path, "--json", *options)

    return load


@pytest.fixture
def exported(expunge, tmp_path):
    def exported(identifier):
        expunge("export", identifier, "--output", tmp_path / "out.jsonl")
        return [json.loads(line) for line in (tmp_path / "out.jsonl").read_bytes().splitlines()]

    return exported
