"""Each name, parameter, default, flag and JSON field that a release's docs show is still there.

A line leaves a release's list only with its upgrade step in the changelog.
"""

from pathlib import Path

from surface import surface

RELEASES = sorted(Path(__file__).parent.glob("*.surface.txt"))


def test_everything_that_was_released_is_still_there():
    released = {line for path in RELEASES for line in path.read_text().splitlines()}
    assert len(released) > 500
    assert sorted(released - set(surface())) == []
