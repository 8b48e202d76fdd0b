"""Diffs and pictures for people."""
