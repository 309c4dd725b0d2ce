"""The built-in plugins. They use only what a user's plugin can use."""
