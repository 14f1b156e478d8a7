"""The metadata layer: Doris's members, health and jobs as types, and the clients that read and change them."""
