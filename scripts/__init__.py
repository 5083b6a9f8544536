"""Regenerates the parts of the manual that are made from the product."""
