"""A job that has run: its output, report and trace."""

import json
import os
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
    def findings(self):
        """Those of the report, without advice, which depends on how busy the machine is."""
        return [finding for finding in self.report["findings"] if "saves_seconds" not in finding]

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
        check_trace(self.folder / "traces.otf2")
        return read.stdout.partition("=== Events")[2]

    def calls(self, function):
        return len(re.findall(rf'^ENTER .*Region: "{re.escape(function)}"', self.events, re.MULTILINE))


def check_trace(anchor):
    command = [f"{os.environ['TEST_PREFIX']}/bin/mpitune", "trace", "--check", anchor]
    checked = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False, timeout=120)
    assert checked.returncode == 0, checked.stdout + checked.stderr


def check_traces(folder):
    """Every trace under the folder, but for the draft of a converter that was killed."""
    for place, _, names in os.walk(folder):
        if "traces.otf2" in names and not re.fullmatch(r"mpitune\.\w{6}", Path(place).name):
            check_trace(f"{place}/traces.otf2")
