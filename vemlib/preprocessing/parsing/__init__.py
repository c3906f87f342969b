"""Parse text cells as numbers, booleans and dates, and infer the format of a column of them."""
