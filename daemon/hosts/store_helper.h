#pragma once

namespace mpitune {

// The body of the process behind a HelperStore. It ends when its rank closes the channel.
int run_store_helper();

}  // namespace mpitune
