"""The avf command: one file for each subcommand. Heavy imports happen late."""
