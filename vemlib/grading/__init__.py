"""Grade students' submissions, store the results and manual marks, and export them."""
