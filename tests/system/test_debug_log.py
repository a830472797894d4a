"""MPITUNE_DEBUG."""

import re
from datetime import UTC, datetime

from conftest import one_mpi

pytestmark = one_mpi
LINE = r"mpitune: info (\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}Z) (\S+) (\S+) (\d+): \S.*"


def test_each_role_logs_with_time_host_and_rank(bed):
    bed.two_hosts()
    began = datetime.now(UTC)
    job = bed.launch(env={"MPITUNE_DEBUG": "info"})
    assert job.completed and "mpitune" not in job.stdout and "mpitune: debug" not in job.stderr, job
    lines = [re.fullmatch(LINE, line) for line in job.stderr.splitlines() if line.startswith("mpitune: info")]
    assert lines and all(lines), job
    assert all(began <= datetime.fromisoformat(line[1]) <= datetime.now(UTC) for line in lines), job
    sources = {(line[2], line[3], int(line[4])) for line in lines}
    assert sources >= {(f"node{rank + 1}", role, rank) for rank in (0, 1) for role in ("rank", "daemon")}, job
    assert ("node1", "agent", 0) in sources, job
    assert "helper process failed" not in job.stderr, job


def test_nothing_is_logged_by_default(bed):
    job = bed.launch()
    assert job.completed and job.report["tuning"]["source"] == "trials", job
    assert not re.search(r"mpitune: (info|debug) ", job.stdout + job.stderr), job
