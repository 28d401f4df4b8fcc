"""One simulator for response and deception: a scenario's data in, a pure compiled step out."""
