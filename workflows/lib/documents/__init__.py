"""The one place that reads and writes people's files. It needs no Django."""
