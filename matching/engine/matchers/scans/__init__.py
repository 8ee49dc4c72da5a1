"""The search of pairs in which one side or both derive from a CT: by standard views, and then by re-projection."""
