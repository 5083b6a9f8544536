"""A conversation on screen: its transcript, tool panel, header, status line and questions."""
