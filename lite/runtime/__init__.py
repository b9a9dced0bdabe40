"""Runs models: the binding to C, memory, tapes, the plan cache and the public Model."""
