#include "pmpi/binding/workarounds/empty_windows.h"

#include "pmpi/binding/services/window_verdict.h"

namespace mpitune {

void work_round_window_faults(const Arguments& arguments, Window& window, const Window::Extent& own) {
  const Communicator& communicator = *window.communicator;
  const bool is_empty = arguments.has(Kind::kBase) && own.size == 0;
  window_verdict::announce_findings(is_empty, communicator.rank == 0 && !arguments.is(id::MPI_Win_allocate_shared),
                                    communicator.membership->peers);
  if (!is_empty || !window_verdict::pads_empty_windows()) return;
  // No legal access reaches an empty window, so all of them can share one spare byte.
  alignas(64) static std::array<char, 64> spare;
  window.padded = true;
  window.base = arguments.get<void*>(Kind::kBase);
  arguments.set(Kind::kBase, spare.data());
  arguments.set(Kind::kSize, 1);
}

void hide_window_padding(const Arguments& arguments) {
  const auto window = Windows::look_up(word_of(window_argument(arguments))).value.object;
  if (!window || !window->padded) return;
  const int key = from_word<int>(arguments.words[1]);
  if (key == MPI_WIN_BASE) *from_word<void**>(arguments.words[2]) = window->base;
  if (key == MPI_WIN_SIZE) *from_word<MPI_Aint**>(arguments.words[2]) = &window->size;
}

}  // namespace mpitune
