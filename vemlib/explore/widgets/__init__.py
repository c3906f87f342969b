"""The interactive rendering of an explorer, with ipywidgets and bqplot."""
