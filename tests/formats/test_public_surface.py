"""Each name, parameter, default, flag and JSON field of a release is still there. Never edit a release's list."""

from pathlib import Path

import pytest
from surface import surface, table

RELEASES = sorted(Path(__file__).parent.glob("*.surface.txt"))


def test_everything_that_was_released_is_still_there():
    released = {line for path in RELEASES for line in path.read_text().splitlines()}
    assert len(released) > 500
    assert sorted(released - set(surface())) == []


@pytest.mark.parametrize("alias", ["--ml=tree", "--scoring-function=r2"])
def test_the_flags_that_help_does_not_list_still_work(alias, command, tmp_path):
    table().to_csv(tmp_path / "data.csv", index=False)
    assert "Held-out" in command("fit", tmp_path / "data.csv", "--target=y", "--effort=0", alias).stdout
