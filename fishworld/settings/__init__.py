"""Frozen, validated settings. Each default stands here once."""
