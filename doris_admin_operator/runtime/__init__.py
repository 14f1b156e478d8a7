"""The running operator: it observes, acts and audits."""
