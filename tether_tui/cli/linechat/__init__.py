"""The chat in the normal scrollback: `--plain` for screen readers and dumb terminals, and `--inline`."""
