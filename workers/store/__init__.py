"""The Redis store. Every Redis call, key name and script is in this package, behind typed functions."""

from workers.store.connection import FORMAT_VERSION, Policy, Store, StoreError, connect

__all__ = ["FORMAT_VERSION", "Policy", "Store", "StoreError", "connect"]
