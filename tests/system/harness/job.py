"""A job that has run: its output, report and trace."""

import json
import re
import subprocess
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path


@dataclass(repr=False)
class Job:
    ranks: int
    status: int | None  # None: still running at the time limit
    stdout: str
    stderr: str
    folder: Path

    def __repr__(self):
        return f"job with status {self.status}\n{self.stdout[-1500:]}\n{self.stderr[-5000:]}"

    @property
    def completed(self):
        return self.status == 0 and len(set(re.findall(rf"@done (\d+)/{self.ranks}\b", self.stdout))) == self.ranks

    @property
    def printed(self):
        """The ids of the findings on stderr, in order."""
        return re.findall(r"mpitune: \w+\[([\w-]+)\]", self.stderr)

    @property
    def quiet(self):
        return not re.search(r"mpitune: (warning|error|note\[feature-off)", self.stderr)

    @property
    def report(self):
        return json.loads((self.folder / "report.json").read_text())

    @property
    def trials(self):
        return {trial["name"]: trial["outcome"] for trial in self.report["tuning"]["trials"]}

    def finding(self, name):
        """The finding, which must be printed once for the whole job, and stand in the report and the trace."""
        assert self.printed.count(name) == 1, self
        (found,) = (finding for finding in self.report["findings"] if finding["id"] == name)
        assert found["remedy"] or name == "feature-off"
        assert f"[{name}]" in self.events
        return found

    @cached_property
    def events(self):
        read = subprocess.run(
            ["otf2-print", "-A", "-Werror", self.folder / "traces.otf2"],
            capture_output=True,
            text=True,
            check=False,
            timeout=60,
        )
        assert read.returncode == 0, read.stderr
        definitions, _, events = read.stdout.partition("=== Events")
        _check_structure(definitions, events)
        return events

    def calls(self, function):
        return len(re.findall(rf'^ENTER .*Region: "{re.escape(function)}"', self.events, re.MULTILINE))


def _check_structure(definitions, events):
    """What otf2-print lets pass: bad nesting, time that runs backwards, and wrong event counts."""
    stacks, counts, times = {}, {}, {}
    for kind, location, time, rest in re.findall(r"^([A-Z_]+) +(\d+) +(\d+)(.*)", events, re.MULTILINE):
        counts[location] = counts.get(location, 0) + 1
        assert int(time) >= times.get(location, 0)
        times[location] = int(time)
        if kind == "ENTER":
            stacks.setdefault(location, []).append(rest)
        elif kind == "LEAVE":
            assert stacks[location].pop() == rest
    assert not any(stacks.values())
    for location, count in re.findall(r"^LOCATION +(\d+) .*# Events: (\d+)", definitions, re.MULTILINE):
        assert counts.get(location, 0) == int(count)
