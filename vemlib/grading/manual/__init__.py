"""The local web page of `vemlib mark`, on which an instructor marks answers manually, one question at a time."""
