"""Runs clang-tidy on every source that git knows: tidy.py BUILD_FOLDER.

In a unity build, as tools/setup makes, the heavy headers are read once a target and not once a file.
"""

import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def sources_of(unit: Path) -> frozenset[Path]:
    if unit.parent.name != "Unity":
        return frozenset([unit.resolve()])
    return frozenset(Path(name).resolve() for name in re.findall(r'#include "(.*)"', unit.read_text()))


def tracked_sources() -> set[Path]:
    listing = ["git", "ls-files", "--cached", "--others", "--exclude-standard", "*.cc", "*.c"]
    return {ROOT / name for name in subprocess.check_output(listing, cwd=ROOT, text=True).splitlines()}


def passes(build: str, unit: Path) -> bool:
    command = ["clang-tidy", "-p", build, "--quiet", f"--config-file={ROOT}/.clang-tidy", str(unit)]
    result = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    if result.returncode != 0:
        print(result.stdout + result.stderr, flush=True)
    return result.returncode == 0


def main(build: str) -> int:
    units = [Path(entry["file"]) for entry in json.loads(Path(build, "compile_commands.json").read_text())]
    # Sources that are built for each ABI are read for one.
    by_sources = {sources_of(unit): unit for unit in units}
    unbuilt = tracked_sources().difference(*by_sources)
    for source in sorted(unbuilt):
        print(f"{source}: no target builds it, so clang-tidy cannot see it")
    largest_first = [by_sources[sources] for sources in sorted(by_sources, key=len, reverse=True)]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(lambda unit: passes(build, unit), largest_first))
    return 0 if all(results) and not unbuilt else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
