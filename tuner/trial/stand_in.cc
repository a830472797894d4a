#include "tuner/trial/stand_in.h"

#include "tuner/rendezvous/uplink.h"

namespace mpitune {

std::unique_ptr<StandIn> make_stand_in(const TrialContext& context) {
  return native_protocol(context.order.mpi) == Protocol::kPmix ? make_pmix_stand_in(context)
                                                               : make_pmi1_stand_in(context);
}

}  // namespace mpitune
