"""From Markdown to rows of styled text. It knows neither Textual nor any colour."""
