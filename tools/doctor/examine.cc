#include "tools/doctor/examine.h"

#include <fcntl.h>
#include <netdb.h>
#include <sys/prctl.h>
#include <sys/uio.h>

#include <cstring>
#include <list>

#include "common/files.h"
#include "common/hash.h"
#include "common/json.h"
#include "common/lines.h"
#include "common/shared_library.h"
#include "platform/programs.h"
#include "tools/doctor/subprocess.h"
#include "tools/launcher/watch.h"
#include "tuner/rendezvous/uplink.h"
#include "tuner/trial/discovery.h"
#include "tuner/trial/prober.h"
#include "tuner/vendors/vendor.h"

namespace mpitune {
namespace {

// Each answer is stored in its place when all are collected.
class CheckBatch {
 public:
  explicit CheckBatch(Examination& examination) : examination_(examination) {}

  template <class Answer, class Work>
  void start(const std::string& name, double seconds, Answer& place, Work work) {
    running_.emplace_back(
        name, [&place](const std::string& text) { place = decode<Answer>(text); },
        [&] { return encode(Answer(work())); }, seconds);
  }

  void collect() {
    for (; !running_.empty(); running_.pop_front()) {
      Running& check = running_.front();
      const Subprocess::Outcome outcome = check.subprocess.finish();
      if (outcome.answer) {
        check.store(*outcome.answer);
      } else {
        examination_.failed[check.name] = {outcome.problem, outcome.hung};
      }
    }
  }

 private:
  struct Running {
    Running(std::string own_name, std::function<void(const std::string&)> own_store,
            const std::function<std::string()>& work, double seconds)
        : name(std::move(own_name)), store(std::move(own_store)), subprocess(work, seconds) {}
    std::string name;
    std::function<void(const std::string&)> store;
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

// The other process allows it as an MPI's rank does, and ends with this one's process group.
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
  return launcher.kind == LauncherKind::kNone || mpi.family == MpiFamily::kUnknown || has_pmi2 ||
         shared_protocol(launcher, mpi, environment) != Protocol::kNone || may_speak_otherwise(launcher, mpi);
}

}  // namespace

Examination examine_host(const DoctorOptions& options) {
  const Variables environment = current_environment();
  const double seconds = options.seconds;
  Examination host;
  host.facts.name = host_name(environment);
  CheckBatch checks(host);
  if (!options.program.empty() || !options.library.empty()) {
    checks.start("library", seconds, host.mpi, [&] { return load_and_identify(options); });
    checks.collect();  // the others ask its own copies of hwloc, libfabric and UCX
  }
  const MpiIdentity mpi = host.mpi.value_or(MpiIdentity());
  checks.start("host", seconds, host.facts, [&] { return read_host_facts(environment); });
  checks.start("settings", seconds, host.settings, [&] { return read_rank_settings(mpi, environment, 0).effective(); });
  checks.start("cpulist", seconds, host.cpulist_is_empty, cpulist_is_empty);
  checks.start("name", seconds, host.addresses_of_name, look_up_own_name);
  checks.start("cma", seconds, host.cma_fault, try_cma);
  checks.start("shm", seconds, host.shm_fault, try_shm);
  checks.start("interfaces", seconds, host.interface_faults, [&] {
    return probe_own_interfaces({options.ports, rank_ports(environment)}, seconds / 3);
  });
  // These have processes and limits of their own, which tell what it was that hung.
  checks.start("hwloc", seconds + 2, host.hwloc_hang_port, [&] { return hwloc_hang_port(mpi, environment); });
  checks.start("providers", seconds + 2, host.discovery, [&] { return discover_host(mpi, environment, seconds); });
  checks.collect();
  host.rank_ports = rank_ports(host.settings);
  host.launcher = detect_launcher(environment, mpi.is_open_mpi());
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
  const auto ask = [&] {
    std::string output;
    const int status = run_reading_lines({{srun, "--mpi=list"}, current_environment()},
                                         [&](const std::string& line) { output += line + "\n"; });
    if (status != 0) throw Error(output);
    return output;
  };
  const auto output = Subprocess(ask, seconds).finish().answer;
  return output ? std::optional(parse_srun_flavours(*output)) : std::nullopt;
}

}  // namespace mpitune
