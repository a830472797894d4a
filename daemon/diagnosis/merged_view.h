// A view as answers on the overlay. Each fact is one answer with no rank in it, and peers are counted from the rank
// itself, so a regular job of any size comes to a few different answers. Pure.
#pragma once

#include "common/exchange/items.h"
#include "daemon/diagnosis/job_view.h"

namespace mpitune {

Answers view_as_answers(const JobView& host);
// From the merged answers of any number of hosts. Times are rounded down to two digits, and of threads that are in the
// same place all get the stack of one.
JobView view_from_answers(const Answers& answers);

void merge_answers(Answers& into, const Answers& more);
void add_silent_host(Answers& answers, const std::string& host);
void add_lost_host(Answers& answers, const std::string& host);

}  // namespace mpitune
