-- Creates the operator's user in a new cluster. Only the password's hash is sent. Sent as root.
CREATE USER IF NOT EXISTS ${user} IDENTIFIED BY PASSWORD ${hash}
