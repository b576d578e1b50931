"""The plugins that come with tickrunner. They import nothing of it but `runner.api`."""
