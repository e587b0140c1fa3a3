"""What people look at: tables, figures and pages, made from a results document alone."""
