#include "pmpi/binding/checking/topology.h"

#include "pmpi/api/function_table.h"
#include "pmpi/binding/checking/findings.h"
#include "pmpi/binding/interception/callers.h"
#include "pmpi/binding/services/rank.h"
#include "protocol/announcement.h"

namespace mpitune {
namespace {

// The arguments after the communicator, by their places. Each check gives a clause, or nothing.
class TopologyCall {
 public:
  TopologyCall(const Arguments& arguments, int size) : arguments_(arguments), size_(size) {}

  [[nodiscard]] std::string new_grid() const {
    if (number(1) < 0) return fmt::format("ndims is {}, which is negative", number(1));
    if (number(1) > 0 && (array(2) == nullptr || array(3) == nullptr)) return "dims or periods is NULL";
    int64_t ranks = 1;
    for (int dimension = 0; dimension < number(1); ++dimension) {
      if (array(2)[dimension] <= 0)
        return fmt::format("dims[{}] is {}, which is not positive", dimension, array(2)[dimension]);
      if ((ranks *= array(2)[dimension]) > size_)
        return fmt::format("dims has more ranks than the {} of the communicator", size_);
    }
    return "";
  }

  [[nodiscard]] std::string new_graph() const {
    if (number(1) < 0 || number(1) > size_) return fmt::format("nnodes is {}, outside 0 to {}", number(1), size_);
    if (number(1) == 0 || array(2) == nullptr) return "";
    if (array(2)[0] < 0 || !std::is_sorted(array(2), array(2) + number(1)))
      return "index falls, but must hold running totals of the degrees";
    return ranks_below("edges", array(3), array(2)[number(1) - 1], number(1));
  }

  [[nodiscard]] std::string neighbours() const {
    const std::string sources = ranks_below("sources", array(2), number(1), size_);
    return sources.empty() ? ranks_below("destinations", array(5), number(4), size_) : sources;
  }

  [[nodiscard]] std::string sources() const { return ranks_below("sources", array(2), number(1), size_); }

  [[nodiscard]] std::string grid_query() const {
    auto comm = arguments_.get<MPI_Comm>(Kind::kComm);
    int topology = MPI_UNDEFINED;
    PMPI_Topo_test(comm, &topology);
    if (topology != MPI_CART) return "comm has no Cartesian topology";
    int dimensions = 0;
    PMPI_Cartdim_get(comm, &dimensions);
    if (arguments_.is(id::MPI_Cart_shift) && (number(1) < 0 || number(1) >= dimensions))
      return fmt::format("direction is {}, but the grid has {} dimensions", number(1), dimensions);
    if (arguments_.is(id::MPI_Cart_coords) && (number(1) < 0 || number(1) >= size_))
      return fmt::format("rank is {}, outside 0 to {}", number(1), size_ - 1);
    const int room = arguments_.is(id::MPI_Cart_coords) ? number(2)
                     : arguments_.is(id::MPI_Cart_get)  ? number(1)
                                                        : dimensions;
    return room < dimensions ? fmt::format("maxdims is {}, but the grid has {} dimensions", room, dimensions) : "";
  }

 private:
  [[nodiscard]] int number(int place) const { return from_word<int>(arguments_.words[place]); }
  [[nodiscard]] const int* array(int place) const { return from_word<const int*>(arguments_.words[place]); }

  // Programs give MPI_PROC_NULL for a missing neighbour, and MPIs allow that.
  static std::string ranks_below(const char* name, const int* ranks, int count, int limit) {
    if (count < 0) return fmt::format("the number of {} is {}, which is negative", name, count);
    if (count > 0 && ranks == nullptr) return fmt::format("{} is NULL", name);
    for (int index = 0; index < count; ++index) {
      if (ranks[index] != MPI_PROC_NULL && (ranks[index] < 0 || ranks[index] >= limit))
        return fmt::format("{}[{}] is {}, outside 0 to {}", name, index, ranks[index], limit - 1);
    }
    return "";
  }

  const Arguments& arguments_;
  int size_;
};

using TopologyCheck = std::string (TopologyCall::*)() const;

TopologyCheck topology_check_for(const Function& function) {
  switch (function.family) {
    case id::MPI_Cart_create:
    case id::MPI_Cart_map:
      return &TopologyCall::new_grid;
    case id::MPI_Graph_create:
    case id::MPI_Graph_map:
      return &TopologyCall::new_graph;
    case id::MPI_Dist_graph_create_adjacent:
      return &TopologyCall::neighbours;
    case id::MPI_Dist_graph_create:
      return &TopologyCall::sources;
    case id::MPI_Cart_coords:
    case id::MPI_Cart_get:
    case id::MPI_Cart_rank:
    case id::MPI_Cart_shift:
    case id::MPI_Cart_sub:
    case id::MPI_Cartdim_get:
      return &TopologyCall::grid_query;
    default:
      return nullptr;
  }
}

}  // namespace

void check_topology_arguments(const Arguments& arguments, Thread& thread) {
  const TopologyCheck check = topology_check_for(*arguments.function);
  if (check == nullptr) return;
  const CommunicatorEntry& entry = thread.communicator(arguments);
  const std::string fault = entry.object ? (TopologyCall(arguments, entry.object->size).*check)() : "";
  if (fault.empty()) return;
  Announcement announcement{{.id = "invalid-argument", .remedy = "correct the call"}};
  announcement.finding.message = fmt::format("{} on rank {}: {}, at {}", arguments.function->name, own_world_rank(),
                                             fault, announcement.mention(site_of(arguments.caller)));
  raise_finding(std::move(announcement), arguments.caller, false);
}

}  // namespace mpitune
