"""Rules only: no torch, threads, processes or files."""
