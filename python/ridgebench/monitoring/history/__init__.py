"""The history file: storing runs, finding them again, and editing them."""
