"""Estimates with errors, named scenarios, and running them on cores or a cluster."""
