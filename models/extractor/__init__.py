"""The deep stroke extractor: registration, segmentation by stroke type, BiConvExtractNet."""
