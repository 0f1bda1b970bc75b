"""The report: what a run learned, measured and drawn as one HTML page."""
