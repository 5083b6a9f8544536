"""Draws replies with the app's renderer into the terminal's normal scrollback, without Textual."""
