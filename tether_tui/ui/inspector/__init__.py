"""The stream inspector, and the narration of the demos that use it."""
