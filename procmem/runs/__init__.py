"""The run record, its readers, action names and redaction. Pure."""
