"""The pages: one HTML file each, which works offline."""
