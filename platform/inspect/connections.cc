#include "platform/inspect/connections.h"

#include <fmt/format.h>

#include <fstream>
#include <sstream>

#include "common/files.h"
#include "common/sockets.h"
#include "common/text.h"

namespace mpitune {

Connections parse_connections(std::string_view table) {
  const auto number = [](const std::string& hex) { return parse_integer(hex, 16).value_or(0); };
  const auto address = [&](const std::string& hex) { return address_text({static_cast<in_addr_t>(number(hex))}); };
  Connections connections;
  for (const auto& row : split(table, "\n")) {
    // The row's number, two addresses with a port each, the state, two queues, a timer and its time, retransmissions,
    // the user, a count of probes, and the inode.
    const Strings cells = split(row, " :");
    if (cells.size() < 14) continue;
    const bool is_established = cells[5] == "01";
    const bool is_unanswered = cells[5] == "02" && number(cells[10]) >= 2;
    if (is_established || is_unanswered) {
      connections.push_back({address(cells[1]), address(cells[3]), static_cast<int>(number(cells[4])), is_established,
                             is_unanswered, cells[13]});
    }
  }
  return connections;
}

Connections read_connections() {
  std::ostringstream table;
  table << std::ifstream("/proc/net/tcp").rdbuf();
  return parse_connections(table.str());
}

Connections without_others_attempts(Connections connections, pid_t pid) {
  if (!any(connections, [](const Connection& one) { return one.is_unanswered; })) return connections;
  Strings own;
  for (const auto& fd : list_folder(fmt::format("/proc/{}/fd", pid)))
    own.push_back(link_target(fmt::format("/proc/{}/fd/{}", pid, fd)));
  std::erase_if(connections, [&](const Connection& one) {
    return one.is_unanswered && !has(own, fmt::format("socket:[{}]", one.inode));
  });
  return connections;
}

}  // namespace mpitune
