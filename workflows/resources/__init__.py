"""What workflows work on: tables, knowledge, connections, uploads and requesters' memories."""
