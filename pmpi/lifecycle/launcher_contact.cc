#include "pmpi/lifecycle/launcher_contact.h"

#include <fmt/format.h>

#include "common/clock.h"

namespace mpitune {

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

KeyValueStore* LauncherContact::choose_store() {
  const Launcher& launcher = self_.launcher;
  // A spawned job must suit its parent, which no trial of its own can show.
  if (self_.settings().mode != Mode::kOn || launcher.spawned) return nullptr;
  if (launcher.size == 1) return (own_store_ = std::make_unique<MemoryStore>()).get();
  const bool shares_a_protocol = uplink_ || !no_uplink_because_.empty() || launcher.kind == LauncherKind::kFlux;
  if (launcher.size == 0 || self_.launcher_in_use || !shares_a_protocol) return nullptr;
  if (uplink_ && has_name_service(*uplink_, launcher)) return &uplink_->name_service();
  if (self_.link.exchange_folder().empty()) return nullptr;
  return (own_store_ = std::make_unique<FolderStore>(self_.link.exchange_folder() + "board")).get();
}

std::string LauncherContact::why_there_is_no_store() const {
  if (!no_uplink_because_.empty()) return no_uplink_because_;
  return fmt::format("the ranks cannot agree through {} before MPI_Init", name_of(self_.launcher.kind));
}

void LauncherContact::hand_over() {
  if (uplink_) uplink_->hand_over();
}

void LauncherContact::release() {
  if (uplink_) uplink_->release();
  is_released_ = true;
}

// _exit alone gives 9, 137, 255 or a hang, depending on the launcher.
void LauncherContact::abort_job(int status) noexcept {
  self_.guarded("ending the job through its launcher", [&] {
    if (!uplink_ || is_released_) return;
    uplink_->abort_job(status);
    sleep_seconds(1);
  });
  _exit(status);
}

}  // namespace mpitune
