"""The resources: their models, validation and the node groups that they are read into."""
