#include "pmpi/binding/state/mpi_state.h"

#include <mutex>
#include <set>

namespace mpitune {
namespace {

struct OpenSessions {
  std::mutex lock;
  std::set<Word> handles;
};

OpenSessions& open_sessions() {
  static auto* const only = new OpenSessions;
  return *only;
}

}  // namespace

void track_session(Word session, bool is_open) {
  auto& [lock, handles] = open_sessions();
  const std::lock_guard held(lock);
  if (is_open) handles.insert(session);
  if (!is_open) handles.erase(session);
  mpi_state.sessions = static_cast<int>(handles.size());
}

std::optional<Word> any_open_session() {
  auto& [lock, handles] = open_sessions();
  const std::lock_guard held(lock);
  return handles.empty() ? std::nullopt : std::optional(*handles.begin());
}

}  // namespace mpitune
