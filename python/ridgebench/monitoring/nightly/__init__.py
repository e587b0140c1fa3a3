"""Running a suite, and measuring its suspected slowdowns again."""
