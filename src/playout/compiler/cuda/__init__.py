"""Turn the same rules into code for an NVIDIA GPU. Compiling needs no GPU."""
