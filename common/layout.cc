#include "common/layout.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/auxv.h>

#include "common/channel.h"
#include "common/debug_log.h"
#include "common/files.h"

namespace mpitune {
namespace {

std::string own_module() {
  Dl_info self{};
  Dl_info program{};
  dladdr(reinterpret_cast<void*>(&own_module), &self);
  dladdr(reinterpret_cast<void*>(getauxval(AT_PHDR)), &program);
  return real_path(self.dli_fbase == program.dli_fbase ? "/proc/self/exe" : self.dli_fname);
}

}  // namespace

const std::string& install_prefix() {
  static const auto* const prefix = [] {
    // The module is in PREFIX/bin, PREFIX/lib/mpitune or PREFIX/libexec/mpitune.
    std::string folder = folder_of(own_module());
    if (base_name(folder) == "mpitune") folder = folder_of(folder);
    return new std::string(folder_of(folder));
  }();
  return *prefix;
}

Command helper_command(const std::string& role, int channel) {
  Variables environment = current_environment();
  environment.erase("LD_PRELOAD");
  pass_on_debug_log(environment);
  Command command{{program_path("mpitune-helper"), role}, environment, {{kParentChannel, channel}}};
  if (debug_level() != DebugLevel::kOff && fcntl(STDERR_FILENO, F_GETFD) >= 0)
    command.descriptors.emplace_back(STDERR_FILENO, STDERR_FILENO);
  return command;
}

Channel spawn_helper(const std::string& role) {
  auto [ours, theirs] = socket_pair();
  spawn_detached(helper_command(role, theirs.get()));
  return Channel(std::move(ours));
}

void remove_own_preload(Variables& environment) {
  Strings libraries = split(value_of(environment, "LD_PRELOAD"), " :");
  std::erase_if(libraries, [](const std::string& path) { return base_name(path).starts_with("libmpitune.so"); });
  environment["LD_PRELOAD"] = join(libraries, ":");
  if (libraries.empty()) environment.erase("LD_PRELOAD");
}

}  // namespace mpitune
