"""From a plan to the configuration that deploys it, one target system a file."""
