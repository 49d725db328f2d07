"""The stored JSON files: the QA report and the review decisions."""
