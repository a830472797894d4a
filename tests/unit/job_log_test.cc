// The job log: its record, what reads it, and the facts that go into it.
#include <sys/stat.h>

#include "common/config.h"
#include "common/hash.h"
#include "common/json.h"
#include "common/placeholders.h"
#include "platform/batch_job.h"
#include "tests/unit/support.h"
#include "tools/jobs/filter.h"
#include "tools/jobs/formats.h"
#include "tracing/report/file.h"

namespace mpitune::jobs {
namespace {

constexpr uint64_t kStart = 1'800'000'000;

// An hour on two hosts, with half of it in MPI.
JobRecord logged_job(uint64_t uid = 2001) {
  const std::string token = random_token();
  return {.format = 1,
          .writer = token,
          .run = token,
          .uid = uid,
          .user = std::to_string(uid),
          .started = kStart,
          .seconds = 3600,
          .outcome = JobOutcome::kCompleted,
          .program = "app",
          .mpi = "Open MPI 4.1.4",
          .ranks = 4,
          .hosts = {"node1", "node2"},
          .host_count = 2,
          .efficiency = 0.5,
          .measured_ranks = 4};
}

JobRecord part_of(JobRecord job) {
  job.writer = random_token();
  job.is_part = true;
  return job;
}

std::vector<Strings> rows_in(const std::vector<JobRecord>& jobs, const std::string& id) {
  for (const report::Table& table : make_overview(jobs, 10).tables) {
    if (table.id == id) return table.rows;
  }
  throw Error("no table " + id);
}

Log log_in(const std::string& place) {
  Log log;
  read_log(place, log);
  return log;
}

TEST(Placeholders, EachIsReplacedByOnePartOfAPath) {
  EXPECT_EQ(fill_placeholders("/x/{user}/{program}-{job}/{job}{1}", {"ann", "7.0", "a/b"}), "/x/ann/a_b-7.0/7.0{1}");
  EXPECT_EQ(fill_placeholders("/x/{program}/{user}", {"{job}", "7", ".."}), "/x/_/_job}");
}

TEST(Placeholders, AMisspeltOneIsNamedAndOtherBracesAreKept) {
  EXPECT_THAT(load_config({{"MPITUNE_DIR", "/x/{jobid}"}}, "/none").problems,
              ElementsAre(HasSubstr("did you mean job?")));
  EXPECT_THAT(load_config({{"MPITUNE_DIR", "/x/${USER}"}}, "/none").problems, ElementsAre(HasSubstr("{USER} is not")));
  EXPECT_EQ(load_config({{"MPITUNE_DIR", "/x/{case-17}/{"}}, "/none").settings.dir, "/x/{case-17}/{");
}

TEST(JobLog, TheSettingIsAFolderSyslogOrNone) {
  const auto log_for = [](const char* value) { return load_config({{"MPITUNE_LOG", value}}, "/none"); };
  EXPECT_EQ(log_for("SysLog").settings.log, "syslog");
  EXPECT_EQ(log_for("None").settings.log, "");
  EXPECT_EQ(log_for("logs").settings.log, absolute_path("logs"));
  EXPECT_THAT(log_for("yes").problems, ElementsAre(HasSubstr("a folder, syslog or none")));
}

TEST(BatchJob, AUsersNameIsNeverAnotherUsers) {
  const TemporaryFolder folder("/tmp");
  const std::string file = folder.path() + "/passwd";
  put_file(file, "root:x:0:0::/root:/bin/sh\nann::100:1001::/:/bin/sh\nbroken\n");
  EXPECT_EQ(user_name(100, {{"USER", "bob"}}, file), "ann");
  EXPECT_EQ(user_name(1001, {{"USER", "bob"}}, file), "bob");
  EXPECT_EQ(user_name(10, {{"USER", "root"}}, file), "10");
}

TEST(BatchJob, HostListsAreExpanded) {
  EXPECT_THAT(expand_host_list("gpu[08-10,7],login"), ElementsAre("gpu08", "gpu09", "gpu10", "gpu7", "login"));
  EXPECT_THAT(expand_host_list("r[1-2]n[9-10]x"), ElementsAre("r1n9x", "r1n10x", "r2n9x", "r2n10x"));
  for (const char* bad : {"", "a,", "n[1-", "n[]", "n[2-1]", "n[x]", "n[0-9999999999]", "a[1-999]b[1-999]"})
    EXPECT_THAT(expand_host_list(bad), IsEmpty()) << bad;
}

TEST(JobLog, TheSampleOfFormat1IsRead) {
  const Log log = log_in(source_path("tests/samples/log-1"));
  const std::vector<JobRecord> jobs = merge_into_jobs(log.records, kStart);
  ASSERT_EQ(log.records.size(), 3);
  ASSERT_EQ(jobs.size(), 2);
  EXPECT_EQ(jobs[0].workaround.value().settings.at("OMPI_MCA_btl_tcp_if_include"), "inner");
  EXPECT_THAT(jobs[0].findings, Contains("transport-fallback"));
  EXPECT_THAT(jobs[1].hosts, ElementsAre("node1", "node2"));
  EXPECT_EQ(jobs[1].mode, "observe");
  for (const std::string& name : list_folder(source_path("tests/samples/log-1"))) {
    const std::string text = read_fact(source_path("tests/samples/log-1/" + name));
    const Json stored = parse_json(text);
    const Json now = parse_job_record(text);
    for (const auto& [key, value] : stored.items()) EXPECT_EQ(now.at(key), value) << key;
  }
}

TEST(JobLog, AWorkaroundHasOnlyWhatItsTrialSet) {
  report::Report report = report::parse_report(read_fact(source_path("tests/samples/report-1.json")), printable);
  const Variables needed = report.tuning.settings;
  report.tuning.settings["OMPI_MCA_mpi_yield_when_idle"] = "1";
  EXPECT_EQ(job_record_of(report).workaround.value().settings, needed);
  report.tuning.settings_by_rank.emplace();
  EXPECT_FALSE(job_record_of(report).workaround);
}

TEST(JobLog, ARecordIsOneShortLineOfAscii) {
  JobRecord job = logged_job();
  job.program = "a\n\x1b[2J\xe2\x80\xae\xff" + std::string(9000, 'x');
  job.hosts.assign(1000, "a-rather-long-name-for-a-host");
  job.host_count = 1000;
  const std::string line = format_job_record(job, 7800);
  EXPECT_LE(line.size(), 7800);
  EXPECT_TRUE(all(line.substr(0, line.size() - 1), [](char letter) { return letter >= ' ' && letter <= '~'; }));
  EXPECT_EQ(parse_job_record(line).host_count, 1000);
  EXPECT_GT(parse_job_record(line).hosts.size(), 100);
}

TEST(JobLog, WhatIsNoRecordIsCountedAndNeverFollowed) {
  const TemporaryFolder folder("/tmp");
  const std::string log = folder.path() + "/log/";
  const std::string sound = format_job_record(logged_job());
  const auto with = [&](const char* key, const Json& value) {
    Json json = parse_json(sound);
    json[key] = value;
    return dump(json);
  };
  const Strings damaged = {"",
                           "[]",
                           "{}",
                           sound.substr(0, 99),
                           std::string(9999, '['),
                           sound + std::string(40000, ' '),
                           with("ranks", -1),
                           with("seconds", 1e300),
                           with("efficiency", 2),
                           with("hosts", 1),
                           with("outcome", "?"),
                           with("started", -1)};
  for (const std::string& text : damaged) put_file(log + random_token(), text);
  put_file(log + "sound", sound);
  put_file(log + ".draft-1", "{");
  put_file(log + "later", with("format", 2));
  put_file(folder.path() + "/private", format_job_record(logged_job()));
  ASSERT_EQ(symlink("../private", (log + "link").c_str()), 0);
  ASSERT_EQ(mkfifo((log + "fifo").c_str(), 0600), 0);
  make_folders(log + "folder");
  const Log read = log_in(log);
  EXPECT_EQ(read.records.size(), 1);
  EXPECT_EQ(read.skipped.damaged, damaged.size() + 3);
  EXPECT_EQ(read.skipped.later_format, 1);
  EXPECT_THAT(format_screen(make_overview({}, 1), read.skipped), HasSubstr("15 damaged, 1 of a later format"));
}

TEST(JobLog, TheLatestOfASyslogsLinesCounts) {
  const TemporaryFolder folder("/tmp");
  JobRecord job = logged_job();
  job.revision = 2;
  const std::string last = format_job_record(job);
  job.revision = 1;
  job.outcome = JobOutcome::kRunning;
  put_file(folder.path() + "/syslog",
           fmt::format("Jan 1 n1 mpitune[7]: {}Jan 1 n1 cron: {{\nJan 1 n1 mpitune[7]: {{{}\n{}", last,
                       std::string(200000, ' '), trim(format_job_record(job))));
  const Log log = log_in(folder.path() + "/syslog");
  EXPECT_EQ(log.records.size(), 2);
  EXPECT_EQ(log.skipped.damaged, 1);
  const std::vector<JobRecord> jobs = merge_into_jobs(log.records, kStart);
  ASSERT_EQ(jobs.size(), 1);
  EXPECT_EQ(jobs[0].outcome, JobOutcome::kCompleted);
}

TEST(JobLog, APartJoinsTheNearestJobOfItsUserAndRun) {
  JobRecord first = logged_job();
  first.hosts = {"node1"};
  first.measured_ranks = 1;
  JobRecord second = first;
  second.writer = "another";
  second.started += 600;
  JobRecord part = part_of(second);
  part.started -= 2;
  part.hosts = {"node2.cluster"};
  part.outcome = JobOutcome::kAborted;
  part.findings = {"job-aborted"};
  part.efficiency = 0.9;
  part.measured_ranks = 3;
  JobRecord strangers = part_of(first);
  strangers.uid = 2002;
  strangers.started += 1000;
  strangers.outcome = JobOutcome::kHung;
  const std::vector<JobRecord> jobs = merge_into_jobs({part, strangers, second, first}, kStart);
  ASSERT_EQ(jobs.size(), 3);
  EXPECT_EQ(encode(jobs[0]), encode(first));
  EXPECT_THAT(jobs[1].hosts, ElementsAre("node1", "node2"));
  EXPECT_THAT(jobs[1].findings, ElementsAre("job-aborted"));
  EXPECT_EQ(jobs[1].outcome, JobOutcome::kAborted);
  EXPECT_EQ(jobs[1].efficiency, 0.8);
}

TEST(JobLog, TheReportOfAllRanksDecidesTheOutcome) {
  JobRecord job = logged_job();
  JobRecord whole = part_of(job);
  whole.is_whole = true;
  job.outcome = JobOutcome::kKilled;
  EXPECT_EQ(merge_into_jobs({job, whole, part_of(job)}, kStart).at(0).outcome, JobOutcome::kCompleted);
}

TEST(JobLog, AJobThatHasFallenSilentWasKilled) {
  JobRecord job = logged_job();
  const JobRecord finished_host = part_of(job);
  job.outcome = JobOutcome::kRunning;
  job.next_revision_by = kStart + 600;
  EXPECT_EQ(merge_into_jobs({job, finished_host}, kStart + 630).at(0).outcome, JobOutcome::kRunning);
  EXPECT_EQ(merge_into_jobs({job, finished_host}, kStart + 700).at(0).outcome, JobOutcome::kKilled);
}

TEST(JobFilter, ByTimeUserAndHost) {
  JobRecord job = logged_job();
  job.user = "ann";
  for (const Filter& filter : {Filter{.since = kStart},
                               {.until = kStart + 1},
                               {.users = {"bob", "ann"}},
                               {.users = {"2001"}},
                               {.hosts = {"n*2"}},
                               {.hosts = {"node1.cluster"}}})
    EXPECT_TRUE(filter.admits(job));
  for (const Filter& filter : {Filter{.since = kStart + 1}, {.until = kStart}, {.users = {"an"}}, {.hosts = {"node"}}})
    EXPECT_FALSE(filter.admits(job));
}

TEST(JobFilter, ATimeIsADateOrAnAge) {
  EXPECT_EQ(parse_moment("7d", kStart), kStart - 7 * 86400);
  EXPECT_EQ(parse_moment("99999w", kStart), 0);
  EXPECT_EQ(parse_moment("2026-02-01T14:30", 0) - parse_moment("2026-02-01", 0), 14 * 3600 + 30 * 60);
  for (const char* bad : {"", "7", "d", "-1d", "2026-02-30", "2026-02-01x", "yesterday"})
    EXPECT_THROW(parse_moment(bad, kStart), Error) << bad;
}

TEST(JobOverview, FindingsAreCountedByJobAndUser) {
  std::vector<JobRecord> jobs = {logged_job(1), logged_job(1), logged_job(2)};
  for (JobRecord& job : jobs) job.findings = {"stall", "stall"};
  jobs[0].findings.emplace_back("deadlock");
  EXPECT_THAT(rows_in(jobs, "findings"), ElementsAre(ElementsAre("stall", "3", "2", Not(IsEmpty())),
                                                     ElementsAre("deadlock", "1", "1", Not(IsEmpty()))));
}

TEST(JobOverview, ATimeLimitSaysNothingAgainstAHost) {
  std::vector<JobRecord> jobs = {logged_job(1), logged_job(2), logged_job(3)};
  for (JobRecord& job : jobs) job.outcome = JobOutcome::kKilled;
  EXPECT_THAT(rows_in(jobs, "hosts"), IsEmpty());
  for (JobRecord& job : std::span(jobs).first(2)) {
    job.severity = Severity::kError;
    job.suspect_hosts = {"node2"};
  }
  EXPECT_THAT(rows_in(jobs, "hosts"),
              ElementsAre(ElementsAre("node2", "2", "2", "3", "2"), ElementsAre("node1", "0", "2", "3", "2")));
}

TEST(JobOverview, AJobThatTheMpiEndedForABadArgumentHasFailed) {
  JobRecord job = logged_job();
  job.findings = {"invalid-argument"};
  job.severity = Severity::kWarning;
  EXPECT_FALSE(has_failed(job));
  job.outcome = JobOutcome::kKilled;
  EXPECT_TRUE(has_failed(job));
}

TEST(JobOverview, TcpIsListedOnlyBesideRdma) {
  std::vector<JobRecord> jobs = {logged_job(1), logged_job(2), logged_job(3)};
  jobs[0].transport = jobs[1].transport = transport_named("", "ob1/tcp on eth0");
  jobs[2].transport = transport_named("", "ucx/rc_mlx5");
  jobs[1].rdma = jobs[2].rdma = "infiniband";
  EXPECT_THAT(rows_in(jobs, "tcp"),
              ElementsAre(ElementsAre("app", "2", "Open MPI 4.1.4", "infiniband", "1", "4.00", "ob1/tcp on eth0")));
}

TEST(JobOverview, WasteIsTheTimeInMpiAndAllOfAFailure) {
  std::vector<JobRecord> jobs = {logged_job(1), logged_job(2), logged_job(2), logged_job(3)};
  jobs[2].outcome = JobOutcome::kHung;
  jobs[3].efficiency.reset();
  EXPECT_THAT(rows_in(jobs, "waste"), ElementsAre(ElementsAre("app", "2", "6.00", "2.00", "4.00", "8.00", "2"),
                                                  ElementsAre("app", "1", "2.00", "2.00", "0.00", "4.00", "1")));
}

std::string rules_for(const JobWorkaround& workaround, const std::string& mpi = "Open MPI 4.1.4", size_t count = 2) {
  JobRecord job = logged_job();
  job.workaround = workaround;
  job.mpi = mpi;
  return make_overview(std::vector(count, job), 10).rules;
}

TEST(JobOverview, ARuleLoadsAsItWasMeantWhateverItsText) {
  const Variables settings = {{"UCX_NET_DEVICES", "a\" }, x = \"\\"}};
  Config config;
  apply_config_file(config, rules_for({"x\"\nmode = \"off\"\x7f😀", settings}), "site.toml", true);
  EXPECT_THAT(config.problems, IsEmpty());
  ASSERT_EQ(config.settings.rules.size(), 1);
  const SiteRule& rule = config.settings.rules[0];
  EXPECT_EQ(
      encode(rule),
      encode(SiteRule{
          .name = "x\"?mode = \"off\"?😀", .mpi = {"Open MPI"}, .version = "4.1", .host_count = ">1", .set = settings}));
}

TEST(JobOverview, NoRuleLoadsCodeOrStandsOnOneJob) {
  for (const char* name : {"LD_PRELOAD", "FI_PROVIDER_PATH", "UCX_TLS = 1, LD_PRELOAD"})
    EXPECT_EQ(rules_for({"x", {{name, "/tmp/x"}}}), "") << name;
  EXPECT_EQ(rules_for({"x", {{"UCX_TLS", ""}}}), "");
  EXPECT_EQ(rules_for({"x", {{"UCX_TLS", "tcp"}}}, "*\" 1"), "");
  EXPECT_EQ(rules_for({"x", {{"UCX_TLS", "tcp"}}}, "MPICH 4.0", 1), "");
  EXPECT_THAT(rules_for({"x", {{"UCX_TLS", "tcp"}}}, "MPICH 4.0"), HasSubstr("UCX_TLS"));
}

TEST(JobOverview, TextFromAJobStaysText) {
  const std::string text = "<script>\x1b[2J\n\xe2\x80\xae{}";
  JobRecord job = logged_job();
  job.program = job.scheduler_job = job.mpi = job.rdma = text;
  job.hosts = job.suspect_hosts = {text};
  job.findings = {text, "tcp-beside-rdma"};
  job.workaround = {text, {{"UCX_TLS", "<script>"}}};
  std::vector jobs(4, job);
  jobs[0].mpi = jobs[1].mpi = "MPICH 4";
  const Overview overview = make_overview(jobs, 10);
  ASSERT_TRUE(all(overview.tables, [](const report::Table& table) { return !table.rows.empty(); }));
  const std::string page = format_page(overview, {});
  EXPECT_THAT(page, HasSubstr("[[rule]]"));
  EXPECT_THAT(page, Not(HasSubstr("<script")));
  for (const std::string& output : {page, format_screen(overview, {}), format_json(jobs, {})}) {
    EXPECT_THAT(output, Not(HasSubstr("\x1b")));
    EXPECT_THAT(output, Not(HasSubstr("\xe2\x80\xae")));
  }
  EXPECT_EQ(parse_json(format_json(jobs, {})).at("jobs").at(0).at("program"), text);
}

}  // namespace
}  // namespace mpitune::jobs
