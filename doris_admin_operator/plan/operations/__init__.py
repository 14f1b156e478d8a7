"""The stages that change Doris's members and take pods away."""
