"""The pool of Python games: many to a worker process, joined to the caller by shared memory."""
