"""Types, settings and services for every layer. Nothing here imports torch at module level."""
