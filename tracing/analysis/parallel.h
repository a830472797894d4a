#pragma once

#include <cstddef>
#include <functional>

namespace mpitune {

// Does the work for each number below `count`, on the cores that this process may use. Throws what the work threw.
void in_parallel(size_t count, const std::function<void(size_t)>& work);

}  // namespace mpitune
