// The former place of tracing/job/job.h.
#pragma once

#include "tracing/job/job.h"
