"""Compiled games on an NVIDIA GPU, one to a thread. PyTorch owns the memory and the stream."""
