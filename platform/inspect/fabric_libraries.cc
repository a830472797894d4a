#include "platform/inspect/fabric_libraries.h"

#include <span>

#include "common/shared_library.h"

#if MPITUNE_HAVE_LIBFABRIC
#include <rdma/fabric.h>
#endif
#if MPITUNE_HAVE_UCX
#include <uct/api/uct.h>
#endif

// Nothing is freed here: the process exits next.
namespace mpitune {

Strings list_libfabric_providers([[maybe_unused]] const std::string& path) {
#if MPITUNE_HAVE_LIBFABRIC
  const SharedLibrary library(path);
  fi_info* hints = MPITUNE_SYMBOL(library, fi_dupinfo)(nullptr);
  if (hints == nullptr) throw Error("libfabric is out of memory");
  hints->caps = FI_TAGGED;
  hints->mode = FI_CONTEXT | FI_CONTEXT2;
  hints->ep_attr->type = FI_EP_RDM;
  hints->domain_attr->mr_mode = FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY | FI_MR_ENDPOINT;
  fi_info* offers = nullptr;
  MPITUNE_SYMBOL(library, fi_getinfo)(FI_VERSION(1, 6), nullptr, nullptr, 0, hints, &offers);
  Strings providers;
  for (; offers != nullptr; offers = offers->next) {
    const std::string_view layers = offers->fabric_attr->prov_name;
    add_once(providers, std::string(layers.substr(0, layers.find(';'))));
  }
  return providers;
#else
  throw Error("mpitune was built without libfabric");
#endif
}

Strings list_ucx_transports([[maybe_unused]] const std::string& path) {
#if MPITUNE_HAVE_UCX
  const SharedLibrary library(path);
  uct_component_h* components = nullptr;
  unsigned component_count = 0;
  MPITUNE_SYMBOL(library, uct_query_components)(&components, &component_count);
  Strings transports;
  for (uct_component_h component : std::span(components, component_count)) {
    uct_component_attr_t attributes{};
    attributes.field_mask = UCT_COMPONENT_ATTR_FIELD_MD_RESOURCE_COUNT;
    if (MPITUNE_SYMBOL(library, uct_component_query)(component, &attributes) != UCS_OK) continue;
    std::vector<uct_md_resource_desc_t> domains(attributes.md_resource_count);
    attributes.field_mask = UCT_COMPONENT_ATTR_FIELD_MD_RESOURCES;
    attributes.md_resources = domains.data();
    if (MPITUNE_SYMBOL(library, uct_component_query)(component, &attributes) != UCS_OK) continue;
    for (const auto& named : domains) {
      uct_md_config_t* config = nullptr;
      uct_md_h domain = nullptr;
      uct_tl_resource_desc_t* resources = nullptr;
      unsigned count = 0;
      if (MPITUNE_SYMBOL(library, uct_md_config_read)(component, nullptr, nullptr, &config) != UCS_OK ||
          MPITUNE_SYMBOL(library, uct_md_open)(component, named.md_name, config, &domain) != UCS_OK ||
          MPITUNE_SYMBOL(library, uct_md_query_tl_resources)(domain, &resources, &count) != UCS_OK) {
        continue;
      }
      for (const auto& resource : std::span(resources, count)) {
        transports.push_back(fmt::format("{}/{}", resource.tl_name, resource.dev_name));
      }
    }
  }
  return transports;
#else
  throw Error("mpitune was built without UCX");
#endif
}

}  // namespace mpitune
