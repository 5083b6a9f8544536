"""Reads Markdown as models write it. `render.document` is the way in."""
