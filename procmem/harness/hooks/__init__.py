"""Hooks for coding agents. A hook is a new process at every step, so each import here is paid for every time."""
