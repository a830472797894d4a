#include "tuner/trial/stand_in.h"

#include "tuner/rendezvous/uplink.h"

namespace mpitune {

std::string await_in_trial(const TrialContext& context, const std::string& key) {
  const std::string* const value = context.exchange.await(context.name + "/" + key, context.keep_waiting);
  return value != nullptr ? *value : throw GaveUp();
}

Strings all_gather_in_trial(const TrialContext& context, const std::string& key, int member, int members,
                            const std::string& value) {
  const auto key_of = [&](int one) { return fmt::format("{}/{}", key, one); };
  context.exchange.post(context.name + "/" + key_of(member), value);
  for (int other = 0; other < members; ++other) context.exchange.peek(context.name + "/" + key_of(other));
  Strings values;
  for (int other = 0; other < members; ++other) values.push_back(await_in_trial(context, key_of(other)));
  return values;
}

std::unique_ptr<StandIn> make_stand_in(const TrialContext& context) {
  return native_protocol(context.order.mpi) == Protocol::kPmix ? make_pmix_stand_in(context)
                                                               : make_pmi1_stand_in(context);
}

}  // namespace mpitune
