"""The frozen, validated types through which the rooms talk. No I/O."""
