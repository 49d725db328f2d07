"""Documents for proofreading: specimens, the QA summary and stroke overlays."""
