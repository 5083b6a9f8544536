"""The readers of documents and images. They run in a child process, which `converter.py` starts."""
