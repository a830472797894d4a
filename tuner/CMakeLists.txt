# From the bottom up. Each layer can include only those that it links.
mpitune_add_layer(mpitune_collectives collectives LINK mpitune_common)
mpitune_add_layer(mpitune_model model LINK mpitune_platform)
mpitune_add_layer(mpitune_observe observe LINK mpitune_platform)
mpitune_add_layer(mpitune_vendors vendors LINK mpitune_model mpitune_observe mpitune_collectives)

mpitune_add_layer(mpitune_rendezvous rendezvous LINK mpitune_platform)
target_include_directories(mpitune_rendezvous SYSTEM PUBLIC ${PMIX_INCLUDE_DIRS})

mpitune_add_layer(mpitune_policy cache policy LINK mpitune_vendors mpitune_rendezvous)

# All that a rank needs of the tuning, with the messages in protocol/, which has only headers.
add_library(mpitune_tuner INTERFACE)
mpitune_glob(headers *.h protocol)
mpitune_offer_headers(mpitune_tuner INTERFACE ${headers})
target_link_libraries(mpitune_tuner INTERFACE mpitune_policy)

# What runs in the agents.
mpitune_add_layer(mpitune_agent agent trial LINK mpitune_tuner mpitune_inspect)

mpitune_compile_as(cold mpitune_model mpitune_observe mpitune_vendors mpitune_rendezvous mpitune_policy mpitune_agent)
mpitune_compile_as(hot mpitune_collectives)
