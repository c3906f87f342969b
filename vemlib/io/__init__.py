"""Read tables from CSV files and .xlsx workbooks. The public entry points are in `vemlib.datasets`."""
