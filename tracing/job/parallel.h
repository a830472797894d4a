// A parallel loop for the converter. It still works if no thread can be started.
#pragma once

#include <cstddef>
#include <functional>

namespace mpitune {

// Calls `work` for each number below `count`, on the cores that this process may use. Rethrows the first exception.
void in_parallel(size_t count, const std::function<void(size_t)>& work);

}  // namespace mpitune
