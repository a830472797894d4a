// The rank's side of the tuning.
#pragma once

#include <functional>

#include "common/span.h"
#include "tuner/model/verdict.h"
#include "tuner/protocol/assignment.h"

namespace mpitune {

// Every rank calls this after a full roll call, and all get the same verdict. If the tuning fails, the verdict
// changes nothing and says why.
Verdict agree_on_verdict(KeyValueStore& store, const Assignment& assignment,
                         const std::function<void(const Span&)>& on_span);

}  // namespace mpitune
