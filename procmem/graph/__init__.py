"""Node-link graphs: reading, writing, checking, editing and merging. Pure."""
