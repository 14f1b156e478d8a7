-- Closes an idle connection that cannot read from the tags that tables move to. Needs ADMIN_PRIV.
KILL CONNECTION ${id}
