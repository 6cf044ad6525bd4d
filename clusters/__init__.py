"""Starting or joining Ray, and what a trial asks of it."""
