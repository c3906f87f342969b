"""Build the course as a static site and as a PDF, from a clone. See docs/site.md."""
