"""Multigrid, conjugate gradients, eigenvectors and certified eigenvalue bounds."""
