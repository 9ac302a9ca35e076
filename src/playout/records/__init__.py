"""Go records: reading and writing SGF, and positions from a corpus as batches."""
