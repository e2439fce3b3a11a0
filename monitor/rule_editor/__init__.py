"""The admin's pages for a workflow's business rules: the list, the drop-downs, Try it and the back-test."""
