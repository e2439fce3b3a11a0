"""What looks across everything: the dashboard, the audit pages, privacy, backups, the doctor and metrics."""
