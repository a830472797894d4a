#include "tools/run/store_server.h"

#include "common/encoding.h"
#include "common/hash.h"

namespace mpitune {

StoreServer::StoreServer(const Ports& ports) {
  Exchange exchange = overlay_.connect();
  invitation_ = to_hex(encode(open_tree(exchange, ports)));
}

}  // namespace mpitune
