"""Readers of users' images, fonts, SVG drawings, text files and sample directories."""
