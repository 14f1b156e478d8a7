-- Lets a user read from the tags that tables move to, or takes from it a tag whose last backend is about to leave.
-- Needs ADMIN_PRIV.
SET PROPERTY FOR ${user} "resource_tags.location" = ${tags}
