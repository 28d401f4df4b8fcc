"""The command line's verbs as functions. `import feint` exposes them."""
