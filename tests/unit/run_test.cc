// The decisions of `mpitune run`.
#include <sys/stat.h>

#include "platform/inspect/launcher_state.h"
#include "tests/unit/support.h"
#include "tools/launcher/workarounds.h"
#include "tools/run/forwarding.h"

namespace mpitune {
namespace {

CommandLine line_in(Dialect dialect, const std::string& text) {
  const Strings words = split(text, " ");
  return {.words = words, .launcher = 0, .dialect = dialect, .options = {{1, words.size()}}};
}

Invocation forwarded(Dialect dialect, const std::string& text, const Variables& environment = {}) {
  return forward_to_ranks(line_in(dialect, text), environment, {"/libmpitune.so", {{"MPITUNE_FORBID", "a,b"}}});
}

std::string forwarded_line(Dialect dialect, const std::string& text, const Variables& environment = {}) {
  return join(forwarded(dialect, text, environment).words, " ");
}

TEST(Forwarding, OpenMpi4NeedsItInEachPartAnd5MustNotHideTheFirstPartsPreload) {
  const std::string line = "mpirun -x LD_PRELOAD=u.so a : b";
  const std::string first = "mpirun -x MPITUNE_FORBID=a,b -x LD_PRELOAD=/libmpitune.so:u.so a : ";
  EXPECT_EQ(forwarded_line(Dialect::kOpenMpi4, line), first + "-x LD_PRELOAD=/libmpitune.so -x MPITUNE_FORBID=a,b b");
  EXPECT_EQ(forwarded_line(Dialect::kOpenMpi5, line), first + "-x MPITUNE_FORBID=a,b b");
}

TEST(Forwarding, TheUsersOwnValuesAreKept) {
  EXPECT_EQ(forwarded_line(Dialect::kOpenMpi4, "mpirun -x LD_PRELOAD -x MPITUNE_FORBID=c a", {{"LD_PRELOAD", "u.so"}}),
            "mpirun -x LD_PRELOAD=/libmpitune.so:u.so -x MPITUNE_FORBID=c a");
  EXPECT_EQ(
      forwarded_line(Dialect::kHydra, "mpiexec -genv LD_PRELOAD u.so env LD_PRELOAD=v.so a"),
      "mpiexec -genv MPITUNE_FORBID a,b -genv LD_PRELOAD /libmpitune.so:u.so env LD_PRELOAD=/libmpitune.so:v.so a");
  EXPECT_EQ(forwarded_line(Dialect::kOpenMpi4, "mpirun --mca mca_base_env_list X;LD_PRELOAD=u.so a"),
            "mpirun --mca mca_base_env_list X;LD_PRELOAD=/libmpitune.so:u.so;MPITUNE_FORBID a");
  EXPECT_THAT(forwarded_line(Dialect::kIntel, "mpiexec -envnone a"),
              HasSubstr("-envnone -env LD_PRELOAD /libmpitune.so"));
  EXPECT_EQ(with_library("libasan.so.8 /old/libmpitune.so:u.so", "/libmpitune.so"), "libasan.so.8:/libmpitune.so:u.so");
}

TEST(Forwarding, SrunsListIsExtendedAndHoldsNoValueWithAComma) {
  const std::string ours = "LD_PRELOAD=/libmpitune.so,MPITUNE_FORBID a";
  EXPECT_EQ(forwarded_line(Dialect::kSrun, "srun a"), "srun --export=ALL," + ours);
  EXPECT_EQ(forwarded_line(Dialect::kSrun, "srun --export X=1 a"), "srun --export X=1," + ours);
  EXPECT_EQ(forwarded_line(Dialect::kSrun, "srun a", {{"SLURM_EXPORT_ENV", "NONE"}}), "srun --export=" + ours);
  EXPECT_EQ(forwarded(Dialect::kSrun, "srun a").environment, (Variables{{"MPITUNE_FORBID", "a,b"}}));
}

TEST(Forwarding, OnlyAnUnknownLauncherIsPreloadedItself) {
  EXPECT_EQ(forwarded(Dialect::kInherit, "flux run a").environment.at("LD_PRELOAD"), "/libmpitune.so");
  EXPECT_EQ(forwarded_line(Dialect::kInherit, "flux run a"), "flux run a");
  for (const auto dialect : {Dialect::kOpenMpi4, Dialect::kOpenMpi5, Dialect::kHydra, Dialect::kIntel})
    EXPECT_THAT(forwarded(dialect, "mpiexec a").environment, IsEmpty());
}

TEST(Forwarding, EveryWordOfTheUsersStaysInItsOrder) {
  EXPECT_TRUE(holds([] {
    const auto dialect = static_cast<Dialect>(*rc::gen::inRange(0, 6));
    Strings words = *rc::gen::container<Strings>(
        rc::gen::element<std::string>("-n", "2", ":", "", "-x", "A=1", "-genv", "-envnone", "a b", "--", "[x,y]"));
    words.insert(words.begin(), "launcher");
    const Strings result =
        forward_to_ranks({.words = words, .launcher = 0, .dialect = dialect}, {}, {"/libmpitune.so"}).words;
    auto next = result.begin();
    for (const auto& word : words) {
      next = std::find(next, result.end(), word);
      RC_ASSERT(next++ != result.end());
    }
  }));
}

TEST(Forwarding, AProgramsOwnArgumentsAreNotTakenForTheLaunchers) {
  const TemporaryFolder bin("/tmp");
  for (const char* name : {"/srun", "/app", "/debug", "/time", "/ssh"}) {
    put_file(bin.path() + name, "#!/bin/sh\n");
    ASSERT_EQ(chmod((bin.path() + name).c_str(), 0755), 0);
  }
  const auto read = [&](const std::string& text) {
    return read_command_line(split(text, " "), {{"PATH", bin.path()}});
  };
  const auto result = [&](const std::string& text) {
    return join(forward_to_ranks(read(text), {}, {"/l.so"}).words, " ");
  };
  EXPECT_EQ(result("time srun app --export=csv"), "time srun --export=ALL,LD_PRELOAD=/l.so app --export=csv");
  EXPECT_EQ(result("srun -p debug --export=A app"), "srun -p debug --export=A,LD_PRELOAD=/l.so app");
  EXPECT_EQ(result("ssh far srun app"), "ssh far srun app");
  EXPECT_EQ(read("srun -n 2 app --app file").value_after({"--app"}), "");
  EXPECT_EQ(base_name(read("time srun -p debug app debug").program), "app");
}

class ProgramsOnPath : public testing::Test {
 protected:
  ProgramsOnPath() {
    for (const char* name : {"srun", "mpiexec.hydra", "orterun", "salloc", "env", "perf", "stat", "test", "app"}) {
      put_file(bin_.path() + "/" + name, "#!/bin/sh\n");
      chmod((bin_.path() + "/" + name).c_str(), 0755);
    }
  }
  [[nodiscard]] CommandLine read(const std::string& text) const {
    return read_command_line(split(text, " "), {{"PATH", bin_.path()}});
  }
  [[nodiscard]] std::string result(const std::string& text) const {
    return join(forward_to_ranks(read(text), {}, {"/l.so"}).words, " ");
  }

 private:
  TemporaryFolder bin_{"/tmp"};
};

TEST_F(ProgramsOnPath, AnOptionsValueIsNotTakenForTheProgram) {
  for (const std::string start :
       {"srun -q test", "srun --qos test", "srun -lq test", "srun -qtest -l", "srun --reserv test -K", "srun -w test",
        "srun --plug-ins-own test --exclusive", "srun --wait test", "salloc -q test srun", "env -u test srun",
        "perf stat -o test srun"}) {
    EXPECT_EQ(result(start + " --export=A app --export=B"), start + " --export=A,LD_PRELOAD=/l.so app --export=B");
    EXPECT_EQ(base_name(read(start + " app test").program), "app") << start;
  }
  for (const std::string start : {"orterun --host test", "orterun --mca test test --oversubscribe", "orterun -x test",
                                  "mpiexec.hydra -genv A test", "mpiexec.hydra -genv A=1 -l -hosts test"}) {
    EXPECT_EQ(read(start + " -n 3 app -n 4").ranks(), 3) << start;
    EXPECT_EQ(base_name(read(start + " app").program), "app") << start;
  }
}

TEST_F(ProgramsOnPath, SrunsOptionsEndAtTheProgramWhereverThatIs) {
  for (const std::string rest : {"-l /only/on/nodes --export=B", "--exclusive app --export=B", "-K app --export B",
                                 "--unbuf app --export=B", "-n2 -- app --export=B"})
    EXPECT_EQ(result("srun " + rest), "srun --export=ALL,LD_PRELOAD=/l.so " + rest);
  EXPECT_EQ(result("srun --expo=NONE app"), "srun --expo=LD_PRELOAD=/l.so app");
  EXPECT_EQ(result("srun app : -q test --export A app"),
            "srun --export=ALL,LD_PRELOAD=/l.so app : -q test --export A,LD_PRELOAD=/l.so app");
}

TEST_F(ProgramsOnPath, OnlyTheLaunchersOwnOptionsGiveVariables) {
  EXPECT_EQ(read("orterun --mca a 1 -x B=2 -x C --prtemca d 3 app -x E=4").variables_given(),
            (Variables{{"OMPI_MCA_a", "1"}, {"B", "2"}, {"PRTE_MCA_d", "3"}}));
  EXPECT_EQ(read("mpiexec.hydra -genv A 1 app : -env B=2 app").variables_given(), (Variables{{"A", "1"}, {"B", "2"}}));
}

TEST(Forwarding, SettingsOnTheCommandLineAreSeen) {
  const auto line = line_in(Dialect::kHydra, "x -genv MPITUNE_DIR d -x MPITUNE_MODE=off --export=ALL,MPITUNE_TUNE=off");
  EXPECT_EQ(settings_on_command_line(line),
            (Variables{{"MPITUNE_DIR", "d"}, {"MPITUNE_MODE", "off"}, {"MPITUNE_TUNE", "off"}}));
}

TEST(SlurmWithoutSrun, IsWorkedAroundOnlyWhereTheLauncherWouldCallIt) {
  const auto needs = [](Dialect dialect, const std::string& line, const std::string& nodes, Variables more = {}) {
    more.insert({{"PATH", "/nonexistent"}, {"SLURM_NODELIST", nodes}});
    return needs_missing_srun(line_in(dialect, line), more, "n1.cluster");
  };
  EXPECT_TRUE(needs(Dialect::kOpenMpi4, "mpirun a", "n[1-2]"));
  EXPECT_TRUE(needs(Dialect::kHydra, "mpiexec a", "n1"));
  EXPECT_TRUE(needs(Dialect::kIntel, "mpiexec a", "n1", {{"I_MPI_HYDRA_BOOTSTRAP", "slurm"}}));
  EXPECT_FALSE(needs(Dialect::kOpenMpi4, "mpirun a", "n1"));
  EXPECT_FALSE(needs(Dialect::kOpenMpi4, "mpirun --mca plm rsh a", "n[1-2]"));
  EXPECT_FALSE(needs(Dialect::kHydra, "mpiexec -launcher ssh a", "n[1-2]"));
  EXPECT_FALSE(needs(Dialect::kHydra, "mpiexec a", ""));
}

TEST(SlurmWithoutSrun, TheProgramKeepsAllOfSlurmsVariables) {
  LauncherWorkarounds workarounds{{{"SLURM_JOB_ID", "4"}, {"SLURM_ARRAY_TASK_ID", "2"}, {"HYDRA_BOOTSTRAP", "slurm"}}};
  hide_slurm(workarounds, "n1");
  EXPECT_EQ(workarounds.environment, (Variables{{"SLURM_ARRAY_TASK_ID", "2"}}));
  EXPECT_EQ(workarounds.for_ranks, (Variables{{"SLURM_JOB_ID", "4"}}));
}

// Each is the child of the one before.
ProcessTree chain_of(const Strings& names, char state = 'S') {
  ProcessTree tree;
  for (const auto& name : names)
    tree.push_back({static_cast<pid_t>(tree.size() + 1), static_cast<pid_t>(tree.size()), name, state});
  return tree;
}

TEST(LauncherState, OnlyALauncherWithNothingButItsOwnMachineryIsIdle) {
  EXPECT_THAT(names_of(idle_launcher(chain_of({"job.sh", "mpiexec", "hydra_pmi_proxy"}), "")),
              ElementsAre("mpiexec", "hydra_pmi_proxy"));
  for (const Strings& names :
       std::vector<Strings>{{"srun"}, {"salloc"}, {"mpiexec", "srun"}, {"mpirun", "app"}, {"app"}})
    EXPECT_THAT(idle_launcher(chain_of(names), ""), IsEmpty()) << join(names);
  EXPECT_THAT(idle_launcher(chain_of({"mpirun"}, 'T'), ""), IsEmpty());
  EXPECT_THAT(idle_launcher(chain_of({"app"}, 'R'), ""), IsEmpty());
  EXPECT_THAT(idle_launcher(chain_of({"aprun"}), "aprun"), IsEmpty());
  EXPECT_EQ(idle_launcher(chain_of({"aprun"}, 'R'), "aprun").size(), 1);
}

TEST(LauncherState, ConnectionsShowWhetherRanksMayRunElsewhere) {
  const auto verdict = [](const ProcessTree& tree, const TcpSockets& sockets) {
    const auto still = find_standstill(tree, sockets);
    return std::string(!still ? "may run" : still->is_proven() ? "stuck" : "in part");
  };
  ProcessTree two_shells = chain_of({"mpirun", "ssh"});
  two_shells.push_back({3, 1, "ssh"});
  const TcpSocket listener{1, "any:50", "", 50, 0, true};
  const TcpSocket from_b{1, "a:50", "b:9", 50, 9};
  const TcpSocket from_c{1, "a:50", "c:9", 50, 9};
  const TcpSocket of_ssh{2, "a:7", "b:22", 7, 22};
  EXPECT_EQ(verdict(two_shells, {listener, of_ssh}), "stuck");
  EXPECT_EQ(verdict(two_shells, {listener, from_b}), "in part");
  EXPECT_EQ(verdict(two_shells, {listener, from_b, from_c}), "may run");
  EXPECT_EQ(verdict(two_shells, {of_ssh}), "may run");
  EXPECT_EQ(verdict(chain_of({"mpiexec"}), {{1, "a:7", "b:8000", 7, 8000}}), "may run");
  EXPECT_EQ(verdict(chain_of({"mpiexec"}), {{1, "a:7", "a:6006", 7, 6006}}), "stuck");
  EXPECT_EQ(verdict(chain_of({"mpiexec", "hydra_pmi_proxy"}),
                    {listener, {1, "a:50", "a:8", 50, 8}, {2, "a:8", "a:50", 8, 50}}),
            "stuck");
}

TEST(LauncherState, TheLikelyCauseFollowsTheEvidence) {
  HangEvidence evidence{.standstill = {.suspect = {.state = 'R'}}, .cpulist_is_empty = true};
  EXPECT_THAT(explain_launcher_hang(evidence).remedy, HasSubstr("4.18.0-372.26.1"));
  evidence.standstill.suspect.state = 'D';
  EXPECT_THAT(explain_launcher_hang(evidence).remedy, HasSubstr("mounts"));
  evidence.stack.frames = {{.function = "poll"}, {.function = "getaddrinfo"}};
  EXPECT_THAT(explain_launcher_hang(evidence).remedy, HasSubstr("/etc/hosts"));
}

}  // namespace
}  // namespace mpitune
