"""HTTP and the cache, for every stage that talks to a server."""
