"""The dashboard's upload page, plugin loader and server."""
