"""Turn rule functions into cached machine code, or into plain Python for a debugger."""
