#include "pmpi/lifecycle/launcher_contact.h"

#include <fmt/format.h>

#include "common/clock.h"
#include "common/debug_log.h"
#include "common/process.h"
#include "tuner/rendezvous/helper_store.h"

namespace mpitune {

constexpr const char* kInheritanceKey = "inheritance";

void LauncherContact::connect() {
  Launcher& launcher = self_.launcher = detect_launcher(self_.environment, self_.mpi.is_open_mpi());
  const Protocol protocol = shared_protocol(launcher, self_.mpi, self_.environment);
  self_.state.speaks_to_launcher =
      protocol != Protocol::kNone || launcher.size == 1 || may_speak_otherwise(launcher, self_.mpi);
  const Settings& settings = self_.settings();
  try {
    if (self_.launcher_in_use) throw Error(fmt::format("the program called {} first", self_.early_start));
    if (settings.mode == Mode::kOn && protocol == Protocol::kPmi1)
      uplink_ = connect_pmi1(launcher, settings.init_limit(launcher.size));
    if (settings.mode == Mode::kOn && protocol == Protocol::kPmix) uplink_ = connect_pmix(launcher, self_.mpi);
  } catch (const Error& error) {
    no_uplink_because_ = error.what();
  }
  name_job(launcher);
}

bool LauncherContact::can_agree() const {
  const Launcher& launcher = self_.launcher;
  if (self_.settings().mode != Mode::kOn || launcher.spawned) return false;
  // Without the launcher's help the hosts meet under the job's name, which an unknown launcher may not give them.
  const bool shares_a_protocol = uplink_ || !no_uplink_because_.empty() || launcher.kind == LauncherKind::kFlux ||
                                 (!has_known_pmi_client(self_.mpi) && launcher.kind != LauncherKind::kOther);
  return launcher.size == 1 || (launcher.size > 1 && !self_.launcher_in_use && shares_a_protocol);
}

KeyValueStore& LauncherContact::open_store() {
  if (uplink_ && has_name_service(*uplink_, self_.launcher)) return uplink_->name_service();
  try {
    if (const std::string invitation = value_of(self_.environment, kStoreVariable); !invitation.empty())
      return *(own_store_ = std::make_unique<HelperStore>(OpenStore{invitation, self_.launcher.run}));
  } catch (const Error& error) {
    log_info("trying the output folder: {}", error.what());
  }
  const std::string folder = self_.link.open_exchange_folder();
  if (folder.empty())
    throw Error("this launcher has no name service, and the output folder cannot be used in its place");
  store_is_a_folder_ = true;
  return *(own_store_ = std::make_unique<HelperStore>(OpenStore{.folder = folder + "store"}));
}

std::string LauncherContact::why_there_is_no_store() const {
  if (!no_uplink_because_.empty()) return no_uplink_because_;
  return fmt::format("the ranks cannot agree through {} before MPI_Init", name_of(self_.launcher.kind));
}

void LauncherContact::leave_for_spawned_jobs(const std::string& text) {
  try {
    if (KeyValueStore* const store = uplink_ ? uplink_->store_of_all_jobs() : nullptr)
      store->post(kInheritanceKey, text);
  } catch (const Error& error) {
    log_info("a spawned job will not get the verdict: {}", error.what());
  }
}

std::string LauncherContact::left_by_parent() {
  KeyValueStore* const store = uplink_ ? uplink_->store_of_all_jobs() : nullptr;
  return store != nullptr ? store->peek(kInheritanceKey).value_or("") : "";
}

void LauncherContact::hand_over() {
  own_store_.reset();
  if (uplink_) uplink_->hand_over();
}

void LauncherContact::release() {
  if (!is_released_.exchange(true) && uplink_) uplink_->release();
}

void LauncherContact::leave_unused() {
  if (!is_released_.exchange(true) && uplink_) uplink_->leave_unused();
}

// _exit alone gives 9, 137, 255 or a hang, depending on the launcher.
void LauncherContact::abort_job(int status) noexcept {
  self_.guarded("ending the job through its launcher", [&] {
    const auto abort_through_mpi = self_.abort_through_mpi.load();
    if (is_released_ || (!uplink_ && abort_through_mpi == nullptr)) return;
    // The MPI may never return, if another thread is stuck inside it.
    uplink_ ? uplink_->abort_job(status) : start_quiet_thread([=] { abort_through_mpi(status); }).detach();
    sleep_seconds(1);
  });
  _exit(status);
}

}  // namespace mpitune
