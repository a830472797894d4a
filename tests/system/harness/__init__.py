"""Simulated clusters, the MPIs, and the jobs that the system tests run on them."""
