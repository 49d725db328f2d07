"""Review a font in a browser, and save the decisions."""
