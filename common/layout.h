// Where the parts of an installation are. Every path is relative to the running module, so a prefix can be moved.
#pragma once

#include <string>

#include "common/environment.h"
#include "common/process.h"

namespace mpitune {

class Channel;

const std::string& install_prefix();
inline std::string library_path() { return install_prefix() + "/lib/libmpitune.so"; }
inline std::string module_path(const std::string& name) { return install_prefix() + "/lib/mpitune/" + name + ".so"; }
inline std::string program_path(const std::string& name) { return install_prefix() + "/libexec/mpitune/" + name; }

// The command for one role of mpitune-helper, with `channel` as its kParentChannel.
Command helper_command(const std::string& role, int channel);
// For use inside a rank: starts a role as spawn_detached does, and returns the channel to it.
Channel spawn_helper(const std::string& role);

// Takes this library out of LD_PRELOAD, and keeps the user's.
void remove_own_preload(Variables& environment);

}  // namespace mpitune
