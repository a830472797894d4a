// What libfabric and UCX offer on this host. Asking can hang, so only a process that can be killed may do it.
#pragma once

#include <string>

#include "common/text.h"

namespace mpitune {

// Both load the library at `path`, and throw if that fails or mpitune was built without the library's headers.
// Core providers with reliable tagged messages, such as "tcp" and "efa".
Strings list_libfabric_providers(const std::string& path);
// "transport/device", such as "tcp/eth0" and "rc_verbs/mlx5_0:1".
Strings list_ucx_transports(const std::string& path);

}  // namespace mpitune
