"""Tower Defense."""
