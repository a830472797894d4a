#pragma once

namespace mpitune {

// From now on, the TCP sockets that this process opens give up their ports as soon as they are closed.
void free_ports_at_once();

}  // namespace mpitune
