"""Runs clang-tidy on every source that git knows: tidy.py BUILD_FOLDER.

In a unity build, as tools/setup makes, the heavy headers are read once a target and not once a file.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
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


def passes(database: str, unit: Path) -> bool:
    command = ["clang-tidy", "-p", database, "--quiet", f"--config-file={ROOT}/.clang-tidy", str(unit)]
    result = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    if result.returncode != 0:
        print(result.stdout + result.stderr, flush=True)
    return result.returncode == 0


def commands_for_clang(build: str) -> list[dict[str, str]]:
    """Without GCC's own parameters and precompiled headers. So each target must include what it uses."""
    return [
        entry | {"command": re.sub(r"-include \S+/cmake_pch\.hxx|--param=\S+", "", entry["command"])}
        for entry in json.loads(Path(build, "compile_commands.json").read_text())
        if "_headers.dir/" not in entry["command"].split(" -o ")[-1]
    ]


def main(build: str) -> int:
    commands = commands_for_clang(build)
    units = [Path(entry["file"]) for entry in commands]
    # Sources that are built for each ABI are read for one.
    by_sources = {sources_of(unit): unit for unit in units}
    unbuilt = tracked_sources().difference(*by_sources)
    for source in sorted(unbuilt):
        print(f"{source}: no target builds it, so clang-tidy cannot see it")
    largest_first = [by_sources[sources] for sources in sorted(by_sources, key=len, reverse=True)]
    with tempfile.TemporaryDirectory() as database, ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        Path(database, "compile_commands.json").write_text(json.dumps(commands))
        results = list(pool.map(lambda unit: passes(database, unit), largest_first))
    return 0 if all(results) and not unbuilt else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
