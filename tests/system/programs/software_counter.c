/* A counter that PAPI can read on any processor: the event sde:::test::READS grows by 7 with each reading. */
#include <sde_lib.h>

static long long next_reading(void* count) { return *(long long*)count += 7; }

__attribute__((constructor)) static void offer_counter(void) {
  static long long count;
  papi_sde_register_counter_cb(papi_sde_init("test"), "READS", PAPI_SDE_RO | PAPI_SDE_INSTANT, PAPI_SDE_long_long,
                               next_reading, &count);
}
