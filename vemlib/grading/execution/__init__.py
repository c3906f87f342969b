"""Run students' code in kernels and worker processes."""
