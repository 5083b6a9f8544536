"""Sheets: pickers, questions and pages that open above the composer and borrow its field."""
