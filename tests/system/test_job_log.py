"""MPITUNE_LOG and `mpitune jobs`, with real jobs."""

import json
import os
import signal
import socket
import time

import pytest

from conftest import one_mpi
from harness.bed import UNTUNED, WORK
from harness.cluster import wait_until
from harness.endings import use_endings
from harness.job_log import OBSERVE, logged_jobs, make_log, only_job


def as_user(uid):
    return ["setpriv", f"--reuid={uid}", f"--regid={uid}", "--clear-groups"]


def start_until_logged(bed, log, env):
    finish = bed.start([*bed.launcher(), "-n", "2", *bed.rank("pause", env)])
    bed.wait_for_output("@init 0/2")
    bed.wait_for_output("@init 1/2")
    wait_until(lambda: list(log.glob("*.json")), "the first record")
    return finish


@pytest.mark.mpis("ompi4")
def test_the_record_has_the_facts_of_the_report(bed):
    bed.two_hosts()
    log = make_log(bed)
    before = int(time.time())
    job = bed.launch(WORK, UNTUNED | {"PBS_JOBID": "17.server"})
    assert job.completed and job.quiet, job
    record, facts = only_job(bed), job.report["job"]
    assert len(list(log.iterdir())) == 1 and before <= record["started"] <= time.time()
    assert (record["uid"], record["scheduler_job"], record["hosts"]) == (os.geteuid(), "17.server", ["node1", "node2"])
    for key in ("uid", "user", "started", "scheduler_job", "program", "mpi", "mode", "ranks", "hosts", "outcome"):
        assert record[key] == facts[key], key
    assert record["transport"]["inter_node"] == job.report["transport"]["inter_node"]


@pytest.mark.mpis("ompi4")
def test_observe_logs_two_hosts_as_one_job_and_makes_no_folder(bed):
    bed.two_hosts()
    make_log(bed)
    job = bed.launch("straggle", OBSERVE)
    assert job.completed and job.stderr == "" and not job.folder.exists(), job
    record = only_job(bed)
    assert (record["outcome"], record["hosts"], record["measured_ranks"]) == ("completed", ["node1", "node2"], 2)
    assert "tcp" in record["transport"]["inter_node"]
    assert 0.2 < record["efficiency"] < 0.7  # one rank waits while the other sleeps


@one_mpi
@pytest.mark.parametrize(("step", "outcome", "suspects"), [("crash", "killed", ["node2"]), ("abort", "aborted", [])])
def test_observe_logs_what_only_the_second_host_has_seen(bed, step, outcome, suspects):
    bed.two_hosts()
    make_log(bed)
    use_endings(bed)
    assert not bed.launch(step, OBSERVE).completed
    record = only_job(bed)
    assert (record["outcome"], record["failed"]) == (outcome, True) and set(suspects) <= set(record["suspect_hosts"])


@one_mpi
def test_a_job_whose_folder_is_not_kept_is_logged_from_its_report(bed):
    log = make_log(bed)
    job = bed.launch("sum", UNTUNED | {"MPITUNE_KEEP": "findings"})
    assert job.completed and not job.folder.exists(), job
    assert only_job(bed)["outcome"] == "completed" and json.loads(next(log.iterdir()).read_text())["is_whole"]


@one_mpi
@pytest.mark.unsanitized
def test_a_job_that_is_killed_whole_is_on_record(bed):
    finish = start_until_logged(bed, make_log(bed), OBSERVE)
    bed.send_signal(bed.cluster.processes(), signal.SIGSTOP)
    bed.end_jobs()
    assert not finish().completed
    assert only_job(bed)["outcome"] == "running"
    later = ["faketime", "-f", "+3m", bed.prefix / "bin/mpitune"]
    (record,) = json.loads(bed.run([*later, "jobs", "--json"]).stdout)["jobs"]
    assert (record["outcome"], record["failed"], record["program"], record["ranks"]) == ("killed", False, "app", 2)


@one_mpi
def test_a_time_limit_is_no_failure(bed):
    finish = start_until_logged(bed, make_log(bed), OBSERVE)
    bed.send_signal([*bed.pids_of("app"), *bed.pids_of("mpitune-helper")], signal.SIGTERM)
    assert not finish().completed
    record = only_job(bed)
    assert (record["outcome"], record["failed"], record["findings"]) == ("killed", False, ["job-interrupted"])


@one_mpi
def test_run_logs_a_failed_job_once_and_a_launcher_that_starts_nothing(bed):
    make_log(bed)
    use_endings(bed)
    for options in ([], ["--no-such-option"]):
        assert bed.tool("run", "--", *bed.launcher(), *options, "-n", "2", bed.app, "exit", env=UNTUNED).status != 0
    assert sorted(job["findings"] for job in logged_jobs(bed)) == [["launcher-failed"], ["rank-died"]]


@one_mpi
@pytest.mark.root
def test_users_share_the_log_and_a_central_folder(bed, own_prefix):
    log = make_log(bed)
    central = bed.scratch / "central"
    bed.cluster.sh(f"chmod 755 .; mkdir -m 1777 central; cp {bed.app} app")
    bed.app = str(bed.scratch / "app")
    env = UNTUNED | {"MPITUNE_DIR": f"{central}/{{user}}/{{program}}-{{job}}", "USER": "root"}
    launch = [*bed.launcher(), "-n", "2"]
    for uid, command in ((2001, [*launch, *bed.rank()]), (2002, [own_prefix / "bin/mpitune", "run", *launch, "./app"])):
        job = bed.run([*as_user(uid), *command], env)
        assert job.completed and job.quiet and len(list(central.glob(f"{uid}/app-*/report.json"))) == 1, job
    (first,) = (path for path in log.iterdir() if path.stat().st_uid == 2001)
    for command in (["cat", first], ["rm", "-f", first], [own_prefix / "bin/mpitune", "jobs"]):
        refused = bed.run([*as_user(2002), *command])
        assert refused.status == 1 and ("denied" in refused.stderr or "not permitted" in refused.stderr), refused
    # A record that claims to be of the first user's job counts for the user who owns the file.
    claimed = log / "claimed.json"
    claimed.write_text(json.dumps(json.loads(first.read_text()) | {"is_part": True, "writer": "x", "outcome": "hung"}))
    os.chown(claimed, 2002, 2002)
    assert [job["outcome"] for job in logged_jobs(bed, "--user", "2001")] == ["completed"]
    assert sorted(job["outcome"] for job in logged_jobs(bed, "--user", "2002")) == ["completed", "hung"]
    log.chmod(0o1777)
    own = bed.run([*as_user(2001), own_prefix / "bin/mpitune", "jobs"])
    assert "1 that you may not read" in own.stdout and " 2001 " in own.stdout, own


@one_mpi
@pytest.mark.unsanitized
@pytest.mark.parametrize(("fault", "cause"), [("missing", "No such"), ("full", "No space"), ("hung", "not answered")])
def test_a_bad_log_costs_one_note(bed, own_prefix, fault, cause):
    bed.two_hosts()
    log = make_log(bed)
    if fault == "missing":
        log.rmdir()
    elif fault == "full":
        bed.cluster.sh(f"mount -t tmpfs -o size=4k tmpfs {log}; head -c 4096 /dev/zero > {log}/filler")
    else:
        bed.preload_in_helper("log", bed.build("hung_folder.c", "libhung.so", "-shared", "-fPIC"))
    job = bed.launch("sum", OBSERVE | {"HUNG_FOLDER": str(log)}, limit=30)
    assert job.completed and job.printed == ["feature-off"] and cause in job.stderr and not job.folder.exists(), job
    assert "draft" not in bed.cluster.sh(f"ls -A {log} 2>&1 || true")


@one_mpi
def test_syslog(bed):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as syslog:
        syslog.bind(str(bed.scratch / "socket"))
        # Only this host's mount namespace sees this /dev.
        bed.cluster.sh(
            f"""cd {bed.scratch}; mkdir dev; mount -t tmpfs tmpfs dev; mkdir dev/shm
            ln -s "$PWD/socket" dev/log; ln -s /proc/self/fd dev/fd
            for name in null zero urandom; do touch dev/$name; mount --bind /dev/$name dev/$name; done
            mount --rbind dev /dev"""
        )
        assert bed.launch("sum", OBSERVE | {"MPITUNE_LOG": "syslog"}).completed
        wait_until(lambda: not bed.pids_of("mpitune-helper"), "the helpers to finish")
        lines = [syslog.recv(8192, socket.MSG_DONTWAIT)]
        while b'"completed"' not in lines[-1]:
            lines.append(syslog.recv(8192, socket.MSG_DONTWAIT))
    assert len(lines) <= 2 and all(b" mpitune[" in line for line in lines)
    (bed.scratch / "messages").write_bytes(b"\n".join(lines))
    assert [(job["program"], job["outcome"]) for job in logged_jobs(bed, "messages")] == [("app", "completed")]


@pytest.mark.mpis("ompi4")
def test_the_printed_rule_spares_later_jobs_their_workaround(bed):
    make_log(bed)
    (bed.scratch / ".openmpi").mkdir()
    (bed.scratch / ".openmpi/mca-params.conf").write_text("pml = cm\nmtl = psm2\n")
    assert bed.repaired().finding("transport-fallback") and bed.launch().completed
    shown = bed.tool("jobs").stdout
    assert "needed by 2 jobs of 1 user" in shown, shown
    job = bed.launch(WORK, UNTUNED | bed.config(shown[shown.index("[[rule]]") :]))
    assert job.completed and job.quiet and job.report["tuning"]["trials"] == [], job


@one_mpi
def test_the_options_of_jobs(bed):
    log = make_log(bed)
    assert bed.launch("sum", OBSERVE).completed
    assert len(logged_jobs(bed, "--since", "1h", "--host", "he*", "--user", "nobody,root", log)) == 1
    assert logged_jobs(bed, "--until", "1h") == logged_jobs(bed, "--host", "node1") == []
    assert bed.tool("jobs", "--html", log).stdout == "jobs.html\n"
    assert "<h2>Latest jobs</h2>" in (bed.scratch / "jobs.html").read_text()
    for words, cause in ((["--since", "May"], "2026-03-01"), (["nowhere"], "nowhere does not exist")):
        refused = bed.tool("jobs", *words)
        assert refused.status == 2 and cause in refused.stderr, refused
