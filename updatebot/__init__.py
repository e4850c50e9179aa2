"""Keeps Helm chart versions current in GitOps repositories.

The command line is the public interface. This package exports `__version__` only: every module below it is internal.
"""

__version__ = "0.1.0"
__all__ = ["__version__"]
