# What a rank needs of the tuning.
mpitune_add_layer(mpitune_tuner cache observe policy protocol rendezvous vendors LINK mpitune_platform)
target_include_directories(mpitune_tuner SYSTEM PUBLIC ${PMIX_INCLUDE_DIRS})
mpitune_cold(mpitune_tuner)

# What runs in the agents.
mpitune_add_layer(mpitune_agent agent trial LINK mpitune_tuner mpitune_inspect)
mpitune_cold(mpitune_agent)
