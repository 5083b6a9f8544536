"""What a message or a tool brings in from outside: files, folders, documents, pages and images."""
