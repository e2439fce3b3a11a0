"""The sample workflows and the gallery of templates."""
