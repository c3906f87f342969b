"""Figures as plain data, and their matplotlib back end."""
