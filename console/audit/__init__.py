"""Reading the audit log, which `accounts.audit` writes."""
