"""The colours of all figures, based on the Okabe–Ito palette for colour-blind readers. Each has one meaning."""

DATA = "#2b3440"  # training points
FIT = "#0072b2"  # the model's mean function and predictive band, and training scores
TEST = "#d55e00"  # held-out points and scores
TRUTH = "#009e73"  # the data-generating model; always dashed
OTHER = "#b8568f"  # a second model, to compare with the first
ACCENT = "#e69f00"  # the highlighted element
SKY = "#56b4e9"  # a lighter variant of FIT
MUTED = "#8a94a0"  # guide lines and background curves

CYCLE = [FIT, TEST, TRUTH, OTHER, ACCENT, SKY, MUTED]

# Replacements for the colours that have too little contrast on a dark background.
DARK_THEME_COLOURS = {DATA: "#e6eaf0", FIT: "#4aa8f0", TEST: "#ff8c42", TRUTH: "#2fd0a0", OTHER: "#e58cc0"}
