#include "pmpi/binding/recording/communicators.h"

#include "pmpi/binding/services/journal_sink.h"
#include "pmpi/binding/services/rank.h"
#include "protocol/messages.h"

namespace mpitune {

uint32_t define_in_journal(Communicator& communicator) noexcept {
  static_assert(2 * kCommunicatorsFresh <= kCommunicatorsKept);
  if (communicator.world_ranks == nullptr) return 0;
  return or_nothing([&] {
    const uint32_t fresh = ++communicator_numbers;
    journal_sink::define_communicator({own_world_rank(), fresh, communicator.id, communicator.name,
                                       communicator.membership->members, communicator.membership->remote,
                                       communicator.parent});
    communicator.label =
        communicator_label(communicator.membership->members, communicator.membership->remote, communicator.name);
    return communicator.number = fresh;
  });
}

void record_communicator(const Call& call, RecordKind kind, Communicator& communicator) {
  call.record(kind, journal_number(communicator), kNoPeer, 0, 0, 0);
}

void record_name(Communicator& communicator, const char* name) {
  communicator.name = name;
  define_in_journal(communicator);
}

}  // namespace mpitune
