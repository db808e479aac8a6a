"""Sparsest, balanced and local cuts, and the ways to improve one."""
