"""Segment photos, scans and template sheets into labeled samples."""
