"""From labelled samples to a style."""
