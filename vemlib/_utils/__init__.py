"""Generic utilities. They contain no model code, and import nothing from the rest of vemlib."""
