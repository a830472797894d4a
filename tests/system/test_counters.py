"""PAPI's counters in the trace."""

import itertools
import os
import re
import subprocess

from conftest import one_mpi
from harness.bed import FULL

TASK_CLOCK = "perf::TASK-CLOCK"


def readings(job, event, rank):
    return [int(n) for n in re.findall(rf'^METRIC +{rank} .*"{event}" <\d+>; \w+; (\d+)', job.events, re.MULTILINE)]


def why_papi_has_no_cpu_events(env):
    """Empty if it has them. It has none on a processor that is newer than its libpfm."""
    listing = subprocess.check_output(["papi_component_avail"], env=os.environ | env, text=True, timeout=60)
    return re.search(r"^Name: +perf_event .*\n(?:.*Disabled: (.*))?", listing, re.MULTILINE)[1] or ""


@one_mpi
def test_papi_counts_what_it_can_and_names_what_it_cannot(bed):
    counter = {"LD_PRELOAD": bed.build("software_counter.c", "counter.so", "-shared", "-fPIC", "-lsde")}
    job = bed.launch("sum", FULL | counter | {"MPITUNE_PAPI": "sde:::test::READS,NO_SUCH_EVENT"})
    assert job.completed and "NO_SUCH_EVENT" in job.finding("feature-off")["message"], job
    for rank in (0, 1):
        values = readings(job, "sde:::test::READS", rank)
        assert len(values) >= 4 and all(a <= b and b % 7 == 0 for a, b in itertools.pairwise(values)), job.events
        assert values[0] < values[-1]


@one_mpi
def test_an_event_of_the_processor_is_counted_wherever_papi_has_those(bed):
    job = bed.launch("sum", FULL | {"MPITUNE_PAPI": TASK_CLOCK})
    assert job.completed, job
    if reason := why_papi_has_no_cpu_events({}):
        assert reason in job.finding("feature-off")["message"], job
    else:
        assert job.quiet and all(len(readings(job, TASK_CLOCK, rank)) >= 4 for rank in (0, 1)), job


@one_mpi
def test_the_note_says_why_papi_has_no_events_of_the_processor(bed):
    unknown_processor = {"LIBPFM_FORCE_PMU": "perf"}
    reason = why_papi_has_no_cpu_events(unknown_processor)
    job = bed.launch("sum", FULL | unknown_processor | {"MPITUNE_PAPI": TASK_CLOCK})
    assert reason and job.completed and reason in job.finding("feature-off")["message"], job
