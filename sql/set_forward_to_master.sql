-- For the operator's session only: off to ask an FE for its own view of the frontends, then on again.
SET forward_to_master = ${value}
