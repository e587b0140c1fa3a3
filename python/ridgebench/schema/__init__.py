"""The typed documents: records, totals, devices, results and the rest."""
