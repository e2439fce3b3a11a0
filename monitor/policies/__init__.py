"""The admin's settings for the triggers: their stored versions, their form and the Triggers page."""
