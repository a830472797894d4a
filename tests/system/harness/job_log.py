"""What the tests of the job log and of preloading for a site share."""

import json

from .cluster import wait_until

OBSERVE = {"MPITUNE_MODE": "observe"}


def make_log(bed):
    """A folder as a site makes it, which every job of this bed then logs to."""
    log = bed.scratch / "log"
    log.mkdir()
    log.chmod(0o1733)
    bed.env["MPITUNE_LOG"] = str(log)
    return log


def logged_jobs(bed, *args):
    listed = bed.tool("jobs", "--json", *args)
    assert listed.status == 0, listed
    return json.loads(listed.stdout)["jobs"]


def only_job(bed):
    """Once all that is left of it has ended."""
    wait_until(lambda: not bed.pids_of("mpitune-helper"), "the helpers to finish")
    (job,) = logged_jobs(bed)
    return job
