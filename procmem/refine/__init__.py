"""The one path that changes memory: propose, criticise, gate, commit."""
