"""`mpitune trace --format perfetto`, as Perfetto's own trace processor reads it."""

import json
import os
import re
import subprocess

from conftest import lacking, one_mpi
from harness.bed import FULL, PROGRAMS

pytestmark = one_mpi
FACTS = """select json_object(
  'errors', (select json_group_array(name) from stats where severity != 'info' and value > 0),
  'processes', (select json_group_array(name) from process where name is not null),
  'slices', (select json_group_object(name, n) from (select name, count(*) as n from slice group by name)),
  'unfinished', (select count(*) from slice where dur < 0),
  'span', (select json_array(min(ts), max(ts + dur)) from slice),
  'flows', (select count(*) from flow),
  'senders', (select json_group_array(distinct name) from flow join slice on slice_out = slice.id),
  'texts', (select json_group_array(distinct string_value) from args where key in ('debug.place', 'debug.text')),
  'counters', (select json_group_array(distinct name) from counter join counter_track t on track_id = t.id))"""


def exported(bed, job, *options):
    if not os.environ.get("TEST_PERFETTO"):
        lacking("Perfetto's trace processor could not be downloaded")
    written = bed.tool("trace", job.folder, "--format", "perfetto", *options)
    assert written.status == 0, written
    command = ["node", PROGRAMS / "query_perfetto.js", os.environ["TEST_PERFETTO"], written.stdout.strip(), FACTS]
    answer = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
    assert answer.returncode == 0, answer.stderr[-2000:]
    facts = json.loads(answer.stdout.splitlines()[-1])
    assert facts["errors"] == [] and facts["unfinished"] == 0
    return facts


def test_it_has_the_calls_messages_findings_and_counters(bed):
    counter = {"LD_PRELOAD": bed.build("software_counter.c", "counter.so", "-shared", "-fPIC", "-lsde")}
    job = bed.launch("sum exchange collectives window", FULL | counter | {"MPITUNE_PAPI": "sde:::test::READS,NO_SUCH"})
    assert job.completed, job
    facts = exported(bed, job)
    assert sorted(facts["processes"]) == ["rank 0 on head", "rank 1 on head"]
    for name, total in job.report["functions"].items():
        assert facts["slices"][name] == total["calls"]
    assert facts["flows"] == len(re.findall("^MPI_I?RECV ", job.events, re.MULTILINE)) > 0
    assert all("send" in name.lower() for name in facts["senders"])
    assert any(text.startswith("app.c:") for text in facts["texts"])
    assert any("[feature-off]" in text for text in facts["texts"])
    assert facts["counters"] == ["sde:::test::READS of thread 0"]


def test_a_part_of_the_job_and_a_part_that_is_none(bed):
    bed.app = bed.build("slow.c", "slow", "-fopenmp")
    job = bed.launch("relay", FULL)
    assert job.completed, job
    whole = exported(bed, job)
    middle = round(whole["span"][1] / 1e9 - 0.8, 2)
    part = exported(bed, job, "--ranks", "1", "--from", str(middle), "--to", str(middle + 0.3))
    assert part["processes"] == ["rank 1 on head"] and part["flows"] < whole["flows"]
    assert middle * 1e9 - 1 <= part["span"][0] < part["span"][1] <= (middle + 0.3) * 1e9 + 1
    kept = (job.folder / "traces.pftrace").read_bytes()
    for options, status, text in (
        ("--format perfetto --ranks 2", 1, "not a list of ranks from 0 to 1"),
        ("--format perfetto --from 9999", 1, "before the time range begins"),
        ("--format perfetto --from 2 --to 1", 2, "less than --to"),
        ("--format perfetto --to nan", 2, "--to"),
        ("--ranks 1", 2, "needs --format perfetto"),
        ("--format json", 2, "perfetto"),
    ):
        refused = bed.tool("trace", job.folder, *options.split())
        assert refused.status == status and text in refused.stderr, refused
    assert (job.folder / "traces.pftrace").read_bytes() == kept
