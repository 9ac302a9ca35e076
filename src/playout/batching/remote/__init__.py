"""Batches from simulators that own their loops, on any node of a Ray cluster."""
