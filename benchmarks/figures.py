"""Run the commands of docs/benchmarks.md, and write what each prints into that page.

python benchmarks/figures.py DATA
python benchmarks/figures.py DATA --only race.py lift.py

It resumes from `benchmarks/runs`. Delete that folder to measure anew.
"""

from __future__ import annotations

import re
import shlex
import subprocess
import sys
from pathlib import Path

from common import RUNS, command_line

ROOT = Path(__file__).parents[1]
PAGE = ROOT / "docs" / "benchmarks.md"
# A command, and the place of its figures.
BLOCK = re.compile(
    r"```sh\npython benchmarks/(?P<command>.*)\n```\n\n<!-- figures -->\n(?P<figures>(?s:.*?))<!-- end -->"
)


def output_of(command: str, data: Path) -> str:
    """Run a benchmark, unless an earlier run has left its output."""
    saved = RUNS / "figures" / (re.sub(r"\W+", "-", command) + ".md")
    if not saved.exists():
        print(command, file=sys.stderr, flush=True)
        words = [str(data.resolve()) if word == "DATA" else word for word in shlex.split(f"benchmarks/{command}")]
        done = subprocess.run([sys.executable, *words], cwd=ROOT, stdout=subprocess.PIPE, encoding="utf-8", check=True)
        saved.parent.mkdir(parents=True, exist_ok=True)
        saved.write_text(done.stdout.strip(), encoding="utf-8")
    return saved.read_text(encoding="utf-8")


def write_into_page(command: str, figures: str) -> None:
    """The page is read anew, since a run takes long and it may have been edited."""
    page = PAGE.read_text(encoding="utf-8")
    block = next(block for block in BLOCK.finditer(page) if block["command"] == command)
    start, end = block.span("figures")
    PAGE.write_text(f"{page[:start]}\n{figures}\n\n{page[end:]}", encoding="utf-8")


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("--only", nargs="+", default=[""], metavar="START", help="the commands that start so")
    args = parser.parse_args()
    for block in BLOCK.finditer(PAGE.read_text(encoding="utf-8")):
        if block["command"].startswith(tuple(args.only)):
            write_into_page(block["command"], output_of(block["command"], args.data))


if __name__ == "__main__":
    main()
