-- Lets the operator's new user change membership, as the official images do. Sent as root.
GRANT NODE_PRIV ON *.*.* TO ${user}
