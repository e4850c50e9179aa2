"""Ask helm what an upgrade does to our values, by rendering with parts of them changed."""
