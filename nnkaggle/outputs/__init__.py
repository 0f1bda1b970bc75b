"""The submission, the weights file and the run folder."""
