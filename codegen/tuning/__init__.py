"""Tuning: the user's problems -> the profiler -> a file of winners -> a table for dispatch."""
