"""The course's explorers. The module NAME defines the explorer NAME, which `vemlib.explore` imports on first use.

Modules whose names begin with an underscore hold supporting code.
"""
