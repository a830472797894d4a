#include "tools/doctor/examine.h"

#include <fcntl.h>
#include <netdb.h>
#include <sys/prctl.h>
#include <sys/uio.h>

#include <cstring>
#include <list>

#include "common/debug_log.h"
#include "common/files.h"
#include "common/hash.h"
#include "common/json.h"
#include "common/layout.h"
#include "common/lines.h"
#include "common/shared_library.h"
#include "common/subprocess.h"
#include "daemon/diagnosis/loaded_libraries.h"
#include "platform/inspect/programs.h"
#include "platform/resource_limits.h"
#include "tools/launcher/watch.h"
#include "tuner/rendezvous/uplink.h"
#include "tuner/trial/discovery.h"
#include "tuner/trial/prober.h"
#include "tuner/vendors/vendor.h"

namespace mpitune {
namespace {

// What a check's process is told. It also inherits the whole environment, as a rank would.
struct CheckInput {
  DoctorOptions options;
  MpiIdentity mpi;
  std::string srun;
  MPITUNE_FIELDS(options, mpi, srun)
};

Subprocess start_check(const std::string& name, const CheckInput& input) {
  return {Command{{install_prefix() + "/bin/mpitune", kCheckOption}, current_environment()}, name, input};
}

// Checks that run at the same time.
class CheckBatch {
 public:
  explicit CheckBatch(Examination& examination) : examination_(examination) {}

  template <class Answer>
  void start(const std::string& name, const CheckInput& input, double seconds, Answer& destination) {
    running_.emplace_back(name, input, seconds,
                          [&destination](const Json& answer) { destination = answer.get<Answer>(); });
  }

  // Stores each answer in its destination, or else notes the check as failed.
  void collect() {
    for (; !running_.empty(); running_.pop_front()) {
      Running& check = running_.front();
      const Subprocess::Outcome outcome = check.subprocess.finish(check.seconds);
      if (outcome.answer) {
        check.store(*outcome.answer);
      } else {
        log_info("the {} check failed: {}", check.name, outcome.problem);
        examination_.failed[check.name] = {outcome.problem, outcome.hung};
      }
    }
  }

 private:
  struct Running {
    Running(std::string own_name, const CheckInput& input, double limit, std::function<void(const Json&)> own_store)
        : name(std::move(own_name)),
          seconds(limit),
          store(std::move(own_store)),
          subprocess(start_check(name, input)) {}
    std::string name;
    double seconds;
    std::function<void(const Json&)> store;
    Subprocess subprocess;
  };

  Examination& examination_;
  std::list<Running> running_;
};

MpiIdentity load_and_identify(const DoctorOptions& options) {
  std::string library = options.library;
  if (!options.program.empty()) library = library_of_program(options.program, current_environment());
  if (library.empty()) throw Error("the loader finds no MPI for " + options.program);
  const SharedLibrary loaded(library, RTLD_LAZY | RTLD_GLOBAL);
  MpiIdentity mpi = identify_loaded_mpi();
  if (mpi.library.empty()) throw Error(library + " is not an MPI");
  return mpi;
}

Strings look_up_own_name() {
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(host_name({}).c_str(), nullptr, &hints, &found)) throw Error(gai_strerror(error));
  Strings addresses;
  for (const addrinfo* one = found; one != nullptr; one = one->ai_next) {
    std::array<char, NI_MAXHOST> text{};
    getnameinfo(one->ai_addr, one->ai_addrlen, text.data(), text.size(), nullptr, 0, NI_NUMERICHOST);
    add_once(addresses, std::string(text.data()));
  }
  freeaddrinfo(found);
  return addresses;
}

// Reads a child's memory. The child permits that as an MPI rank does, and ends with this process's group.
std::string try_cma() {
  auto [ours, theirs] = socket_pair();
  char wanted = 'x';
  const pid_t other = fork();
  if (other < 0) throw_errno("fork");
  if (other == 0) {
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    ours.reset();
    _exit(write(theirs.get(), &wanted, 1) == 1 && read(theirs.get(), &wanted, 1) >= 0 ? 0 : 1);
  }
  char got = 0;
  if (read(ours.get(), &got, 1) != 1) throw_errno("read");
  const iovec here{&got, 1};
  const iovec there{&wanted, 1};
  return process_vm_readv(other, &here, 1, &there, 1, 0) == 1 ? "" : std::strerror(errno);
}

std::string try_shm() {
  std::string path = "/dev/shm/mpitune.XXXXXX";
  const Fd file(mkstemp(path.data()));
  if (!file) return std::strerror(errno);
  unlink(path.c_str());
  return "";
}

std::map<std::string, std::string> probe_own_interfaces(const Ports& ports, double seconds) {
  const std::vector<Interface> interfaces = list_interfaces();
  const ProbeResponder responder(interfaces, ports);
  const ProbeAddresses& own = responder.addresses();
  std::vector<ProbeTarget> targets;
  targets.reserve(interfaces.size());
  for (const auto& one : interfaces) targets.push_back({one.address, one.address, own.port_of(one.address), own.token});
  const auto results = probe(targets, seconds);
  std::map<std::string, std::string> faults;
  if (!any(interfaces, std::mem_fn(&Interface::is_loopback))) faults["lo"] = "it is down";
  for (size_t i = 0; i < results.size(); ++i) {
    const bool lacks_a_port = targets[i].port == 0 && !ports.allowed.empty();
    if (!results[i].fault.empty() && !lacks_a_port) faults[interfaces[i].name] = results[i].fault;
  }
  return faults;
}

bool can_speak(const Launcher& launcher, const MpiIdentity& mpi, const Variables& environment) {
  // Open MPI 4 speaks Slurm's PMI-2 if it was built with this component.
  const bool has_pmi2 = launcher.pmi_fd >= 0 && launcher.kind == LauncherKind::kSlurm &&
                        exists(folder_of(real_path(mpi.library)) + "/openmpi/mca_pmix_s2.so");
  return launcher.kind == LauncherKind::kNone || !mpi.is_tunable() || has_pmi2 ||
         shared_protocol(launcher, mpi, environment) != Protocol::kNone || may_speak_otherwise(launcher, mpi);
}

std::string list_srun_plugins(const std::string& srun) {
  std::string output;
  const int status = run_reading_lines({{srun, "--mpi=list"}, current_environment()},
                                       [&](const std::string& line) { output += line + "\n"; });
  if (status != 0) throw Error(output);
  return output;
}

RequestHandlers all_checks(const Variables& environment) {
  RequestHandlers checks;
  const auto add = [&](const char* name, auto check) {
    checks[name] = [check](const Json& input) { return Json(check(input.get<CheckInput>())); };
  };
  add("library", [](const CheckInput& input) { return load_and_identify(input.options); });
  add("host", [environment](const CheckInput& /*input*/) { return read_host_facts(environment); });
  add("settings",
      [environment](const CheckInput& input) { return read_rank_settings(input.mpi, environment, 0).effective(); });
  add("program", [environment](const CheckInput& input) {
    return explain_two_mpis(modules_of_program(input.options.program, environment));
  });
  add("cpulist", [](const CheckInput& /*input*/) { return cpulist_is_empty(); });
  add("name", [](const CheckInput& /*input*/) { return look_up_own_name(); });
  add("cma", [](const CheckInput& /*input*/) { return try_cma(); });
  add("shm", [](const CheckInput& /*input*/) { return try_shm(); });
  add("interfaces", [environment](const CheckInput& input) {
    return probe_own_interfaces({input.options.ports, rank_ports(environment)}, input.options.seconds / 3);
  });
  add("hwloc", [environment](const CheckInput& input) { return hwloc_hang_port(input.mpi, environment); });
  add("providers",
      [environment](const CheckInput& input) { return discover_host(input.mpi, environment, input.options.seconds); });
  add("srun", [](const CheckInput& input) { return list_srun_plugins(input.srun); });
  return checks;
}

}  // namespace

void run_check() {
  forbid_core_dumps();
  close_descriptors_from(kParentChannel + 1);
  // Not exit: the exit handlers of fabric libraries can hang.
  _exit(answer_request(Channel(Fd(kParentChannel)), all_checks(current_environment())));
}

Examination examine_host(const DoctorOptions& options) {
  const Variables environment = current_environment();
  const double seconds = options.seconds;
  Examination host;
  host.facts.name = host_name(environment);
  CheckBatch checks(host);
  if (!options.program.empty() || !options.library.empty()) {
    checks.start("library", {options}, seconds, host.mpi);
    checks.collect();  // the others ask its own copies of hwloc, libfabric and UCX
  }
  const MpiIdentity mpi = host.mpi.value_or(MpiIdentity());
  const CheckInput input{options, mpi};
  checks.start("host", input, seconds, host.facts);
  checks.start("settings", input, seconds, host.settings);
  if (!options.program.empty()) checks.start("program", input, seconds, host.two_mpis);
  checks.start("cpulist", input, seconds, host.cpulist_is_empty);
  checks.start("name", input, seconds, host.addresses_of_name);
  checks.start("cma", input, seconds, host.cma_fault);
  checks.start("shm", input, seconds, host.shm_fault);
  checks.start("interfaces", input, seconds, host.interface_faults);
  // These two start subprocesses with time limits of their own, and need longer to report which one hung.
  checks.start("hwloc", input, seconds + 2, host.hwloc_hang_port);
  checks.start("providers", input, seconds + 2, host.discovery);
  checks.collect();
  host.rank_ports = rank_ports(host.settings);
  host.launcher = detect_launcher(environment, mpi.is_open_mpi());
  host.low_limit = can_start_threads() ? low_limit(own_limits(), 0) : kProcessLimit;
  host.mpi_can_speak_to_launcher = can_speak(host.launcher, mpi, environment);
  if (!environment.contains("PMIX_MCA_gds")) host.pmix_stores = value_of(environment, "PMIX_GDS_MODULE");
  return host;
}

RankPlace own_place() {
  Variables environment = current_environment();
  const Launcher launcher = detect_launcher(environment, false);

  RankPlace place{launcher.rank, launcher.kind == LauncherKind::kNone ? 0 : launcher.size, host_name(environment),
                  own_cpus(), link_target("/proc/self/ns/user")};
  std::erase_if(environment, [](const auto& variable) { return !is_transport_variable(variable.first); });
  place.settings = digest(encode(environment));
  return place;
}

// "srun: pmi2" up to Slurm 21, and an indented "pmi2" or "specific pmix plugin versions available: pmix_v4" since.
Strings parse_srun_flavours(std::string_view output) {
  Strings flavours;
  for (const auto& word : split(output, " \t\n,:")) {
    if (word == "none" || word == "pmi2" || word == "pmix" || word == "cray_shasta" || word.starts_with("pmix_v"))
      add_once(flavours, word);
  }
  return flavours;
}

std::optional<Strings> ask_srun_for_flavours(const std::string& srun, double seconds) {
  if (srun.empty()) return std::nullopt;
  const auto output = start_check("srun", {.srun = srun}).finish(seconds).answer;
  return output ? std::optional(parse_srun_flavours(output->get<std::string>())) : std::nullopt;
}

}  // namespace mpitune
