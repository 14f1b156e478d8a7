"""What every kind's models and rules are built from: value types, parsing and problems."""
