# Opens the reports.
debian chromium fonts-liberation
