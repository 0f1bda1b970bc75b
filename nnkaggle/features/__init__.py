"""From columns to the net's inputs."""
