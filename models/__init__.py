"""Networks, their weights, and the bundled styles."""
