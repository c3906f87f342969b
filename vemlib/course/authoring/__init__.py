"""Build lessons, exercise sheets and solutions from their jupytext sources."""
