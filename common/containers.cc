#include "common/containers.h"

#include <numeric>

namespace mpitune {

std::vector<size_t> stable_order(size_t count, const void* context, bool (*is_before)(const void*, size_t, size_t)) {
  std::vector<size_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](size_t one, size_t other) { return is_before(context, one, other); });
  return order;
}

}  // namespace mpitune
