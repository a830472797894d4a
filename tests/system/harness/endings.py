"""What the tests of jobs that end badly share."""

import re

from .bed import BARE_LIMIT, PROGRAMS, UNTUNED

SOON = UNTUNED | {"MPITUNE_STALL_TIMEOUT": "2", "MPITUNE_ON_HANG": "abort"}


def use_endings(bed, *flags, name="endings"):
    bed.app = bed.build("endings.c", name, "-pthread", *flags)


def line_of(text):
    """As a finding names the first line of endings.c that has this text."""
    lines = (PROGRAMS / "endings.c").read_text().splitlines()
    return f"endings.c:{1 + next(number for number, line in enumerate(lines) if text in line)})"


def start_under_run(bed, step, env=None, *, wrap=(), launcher=None, outside=()):
    command = [*(launcher or bed.launcher()), "-n", "2", *wrap, bed.app, step]
    return bed.start([*outside, bed.prefix / "bin/mpitune", "run", "--", *command], UNTUNED | (env or {}))


def fails_under_run(bed, step, env=None, *, wrap=(), launcher=None, outside=()):
    """Shows that the bare job fails too, and returns the job under `mpitune run`."""
    bare = bed.run([*outside, *(launcher or bed.launcher()), "-n", "2", *wrap, bed.app, step], env, limit=BARE_LIMIT)
    assert not bare.completed, "no fault"
    bed.end_jobs()
    return start_under_run(bed, step, env, wrap=wrap, launcher=launcher, outside=outside)(30)


def text_of(job, name):
    """The finding as it was printed, which must be once, and stand in the report."""
    assert job.printed.count(name) == 1 and name in [found["id"] for found in job.report["findings"]], job
    return re.search(rf"mpitune: \w+\[{name}\].*?\n  remedy: [^\n]*", job.stderr, re.DOTALL)[0]
