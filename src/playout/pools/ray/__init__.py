"""Games on the workers of a Ray cluster. Only `connection` and `fleet` use Ray itself."""
