mpitune_add_layer(mpitune_protocol . LINK mpitune_tuner mpitune_journal)
mpitune_compile_as(cold mpitune_protocol)
