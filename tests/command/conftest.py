"""The command within the test's process, for tests that run it many times."""

import json
from types import SimpleNamespace

import pytest

from featsmith._featsmith import run_command


@pytest.fixture
def inspected(capfd, tmp_path):
    """Runs `inspect` on a path, or on text or bytes, and gives its `rows`, `columns` by name and what it `said`."""

    def run(content, *flags, status=0):
        path = content
        if isinstance(content, str | bytes):
            path = tmp_path / "inspected.csv"
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        ended = run_command(["featsmith", "inspect", str(path), "--json", *flags])
        printed, said = capfd.readouterr()
        assert ended == status, said
        record = json.loads(printed or "{}")
        columns = {column["name"]: column for column in record.get("columns", [])}
        said = " ".join(said.split())
        return SimpleNamespace(rows=record.get("rows"), sheet=record.get("sheet"), columns=columns, said=said)

    return run
