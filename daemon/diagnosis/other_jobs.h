// Explains a wait for a spawned or connected job. No trial has tested the way to it, since its hosts were not known.
#pragma once

#include "common/finding.h"
#include "daemon/diagnosis/job_view.h"
#include "platform/inspect/connections.h"
#include "platform/interfaces.h"

namespace mpitune {

// For a thread that is held in a call. Nothing unless one of its rank's connections gets no answer.
std::optional<Finding> explain_unanswered_connection(const ThreadView& thread, const MpiIdentity& mpi,
                                                     const Connections& connections,
                                                     const std::vector<Interface>& interfaces);

}  // namespace mpitune
