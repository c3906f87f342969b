"""Convert user-supplied arrays and data frames to validated, encoded and standardised model inputs."""
