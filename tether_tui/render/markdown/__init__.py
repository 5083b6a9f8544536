"""The block structure of Markdown as models write it. `render.document` is the way in."""
