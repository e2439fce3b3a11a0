"""The API routes that programs call."""
