"""Clusterings with certificates: partition, audit, repair and decomposition."""
